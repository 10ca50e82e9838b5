"""Loaded by schemathesis, which has no way of its own to send `/import` its NDJSON."""

import schemathesis


@schemathesis.serializer("application/x-ndjson")
def lines(context, value):
    return value if isinstance(value, bytes) else str(value).encode(errors="surrogatepass")
