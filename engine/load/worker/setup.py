"""A worker's part in set-up: sending a step when told to, and taking what the steps have captured."""

import asyncio

from msgspec.structs import replace

from ...model.cookie import Cookie
from ..captures.cookies import CookieJar
from ..protocol import Plan, SendSetup, SetupSent, Share
from ..requests.shared import with_values
from ..transports.pool import raise_faults
from .parent_link import ParentLink
from .single_sender import SingleSender

_REPLY_BYTES = 4096  # more than is shown, so that a secret is seen whole before the text is cut


class WorkerSetup:
    def __init__(self, plan: Plan, link: ParentLink) -> None:
        self._plan, self._link = plan, link
        self._sender: SingleSender | None = None
        self._sending: asyncio.Task[None] | None = None
        self._cookies: tuple[Cookie, ...] = ()
        self._shares = 0

    async def first_plan(self) -> Plan:
        """Sends the steps that it is told to, until the parent shares what they gave."""
        while isinstance(command := await self._link.commands.get(), SendSetup):
            await self._send(command)
        assert isinstance(command, Share)
        return self.plan_with(command, None)

    def send(self, command: SendSetup) -> None:
        """Beside the load. The parent asks for one at a time."""
        self._sending = asyncio.get_running_loop().create_task(self._send(command))
        self._sending.add_done_callback(raise_faults)

    def plan_with(self, share: Share, jar: CookieJar | None) -> Plan:
        """The plan with the values in its text. `jar` gets the cookies that changed, and keeps its others."""
        if jar:
            for cookie in (each for each in self._cookies if each not in share.cookies):
                jar.store(replace(cookie, expires_at=0))
            for cookie in (each for each in share.cookies if each not in self._cookies):
                jar.store(cookie)
        plan, values, self._cookies = self._plan, _decoded(share), share.cookies
        # Requests are built anew from it, and with the old seed would repeat the run's first draws.
        seed, self._shares = (plan.seed + (self._shares << 40)) % 2**63, self._shares + 1
        requests = tuple(with_values(request, values, "shared") for request in plan.requests)
        return replace(plan, requests=requests, cookies=share.cookies, seed=seed)

    async def _send(self, command: SendSetup) -> None:
        plan = self._plan
        self._sender = self._sender or SingleSender(replace(plan, targets=plan.setup_targets))
        jar = CookieJar(command.known.cookies) if plan.connection.cookie_jar else None
        sent = await self._sender.send(plan.setup[command.step], _decoded(command.known), jar, command.turn)
        values = {name: value.encode(errors="surrogateescape") for name, value in sent.captured.items()}
        self._link.send(
            SetupSent(
                step=command.step,
                status=sent.status,
                elapsed_ms=sent.elapsed_ms,
                cause=sent.cause,
                location=next((value for name, value in sent.headers if name.lower() == b"location"), b""),
                body=sent.body[:_REPLY_BYTES] if sent.cause else b"",
                cookie_values=sent.cookie_values,
                gave=Share(values, jar.cookies() if jar else ()),
            )
        )


def _decoded(share: Share) -> dict[str, str]:
    return {name: value.decode(errors="surrogateescape") for name, value in share.values.items()}
