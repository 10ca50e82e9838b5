"""Automatic memory: the one behaviour that each framework's module attaches."""
