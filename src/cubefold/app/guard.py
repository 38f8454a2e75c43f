"""Who may speak to the server: this machine's own browser, on the page that was printed."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 2**20

OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
"""Any port, since SSH may forward another one."""

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """The token is the first part of every path. A cookie would go to every local port."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = self._refusal(scope)
        app = self._app if refusal is None else PlainTextResponse(*refusal)
        await app(scope, receive, with_headers)

    def _refusal(self, scope: Scope) -> tuple[str, int] | None:
        headers = Headers(scope=scope)
        host, token = headers.get("host", ""), scope["path"][1:].partition("/")[0]
        if not OWN_HOST.fullmatch(host):
            return "Open this page at 127.0.0.1 or localhost.", 403
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return "Only the labelling page itself may ask this.", 403
        if not secrets.compare_digest(token.encode(errors="replace"), self._token):
            return "Open the whole address that `cubefold label` printed.", 403
        if "transfer-encoding" in headers:
            return "A request must state its length.", 411
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return "That request is too large.", 413
        return None
