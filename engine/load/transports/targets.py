"""Builds a pool for each target, and checks that the target can be reached."""

import asyncio
import ssl
from typing import TYPE_CHECKING

from ...model.errors import RunError
from ..ledger import Ledger
from ..protocol import Plan, Target
from ..replies.causes import cause_of
from .dialer import Dialer, tls_context
from .http1.fast import Http1Transport
from .pool import Pool

if TYPE_CHECKING:
    from ..captures.cookies import CookieJar

_REACH_S = 4.0
_ADVICE = {
    "connection refused": "is the server running, and on this port?",
    "certificate not trusted": "give its CA with cacert, or turn checking off with insecure",
    "TLS failed": "does this port speak TLS? If not, start the URL with http://",
}


def tls_for(plan: Plan) -> ssl.SSLContext | None:
    """Made once for all pools, as loading the system's certificates is slow."""
    secure = plan.connection.follow_redirects or any(t.origin.scheme == "https" for t in plan.targets)
    return tls_context(plan.connection) if secure else None


def pool_for(
    plan: Plan, target: Target, tls: ssl.SSLContext | None, ledger: Ledger, jar: "CookieJar | None" = None
) -> Pool:
    """The aiohttp transport keeps cookies in `jar`, unless a sender has its own."""
    dialer, cap = Dialer(target, plan.connection, tls), plan.own_part(plan.connection_cap)
    # Only the transport in use is imported, as aiohttp takes a while.
    if plan.transport == "http2":
        from .http2.transport import Http2Transport

        return Pool(Http2Transport(dialer, cap), dialer, ledger, cap)
    if plan.transport == "aiohttp":
        from .full.aiohttp_transport import AiohttpTransport

        return Pool(AiohttpTransport(dialer, jar), dialer, ledger, cap)
    return Pool(Http1Transport(dialer), dialer, ledger, cap)


async def reach(pool: Pool, target: Target) -> None:
    """Settles on the first address that answers. The connection stays, for the first request."""
    failures = []
    for address in target.addresses[:4]:
        pool.dialer.address = address
        try:
            async with asyncio.timeout(_REACH_S if len(target.addresses) == 1 else _REACH_S / 2):
                return pool.adopt(await pool.transport.reach(pool))
        except OSError as error:
            failures.append((address, cause_of(error)))
    # A refusal on one IP family says less than what went wrong on the other.
    address, cause = max(
        failures, key=lambda failure: failure[1].name in ("certificate not trusted", "TLS failed")
    )
    what = (
        "the proxy" if pool.dialer.connection.proxy else f"{target.origin.scheme}://{target.origin.authority}"
    )
    where = "" if what.endswith(f"/{address}") else f" at {address}"
    detail = f" ({cause.detail})" if cause.detail else ""
    advice = f"; {_ADVICE[cause.name]}" if cause.name in _ADVICE else ""
    raise RunError(f"Cannot reach {what}{where}: {cause.name}{detail}{advice}")
