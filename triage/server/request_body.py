"""Reads the body of a request, up to a limit."""

from starlette.requests import ClientDisconnect, Request


async def read_body(request: Request, max_bytes: int) -> bytes | None:
    """Return the body, or None if it is too large or the client went away."""
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > max_bytes:
                return None
    except ClientDisconnect:
        return None
    return bytes(body)
