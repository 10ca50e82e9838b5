"""Automatic memory for Microsoft Agent Framework. Needs the extra `agent-framework`."""

from gam_client.agent_framework._provider import GamProvider

__all__ = ["GamProvider"]
