"""A worker's part in set-up: sending a step when told to, and taking what the steps have captured."""

import asyncio

from msgspec.structs import replace

from ..captures.cookies import CookieJar
from ..loops.driver import Driver
from ..protocol import Plan, SendSetup, SetupSent, Share
from ..requests.shared import shared_names, with_values
from ..transports.pool import raise_faults
from .parent_link import ParentLink
from .single_sender import SingleSender

_REPLY_BYTES = 4096  # more than is shown, so that a secret is seen whole before the text is cut


class WorkerSetup:
    def __init__(self, plan: Plan, link: ParentLink) -> None:
        self._plan, self._link = plan, link
        self._sender: SingleSender | None = None
        self._sending: asyncio.Task[None] | None = None
        self._renewing: asyncio.Task[None] | None = None
        self._newest = self._built = Share({}, ())
        self._renewals = 0

    async def first_plan(self) -> Plan:
        """Sends the steps that it is told to, until the parent shares what they gave."""
        while isinstance(command := await self._link.commands.get(), SendSetup):
            await self._send(command)
        assert isinstance(command, Share)
        self._newest = self._built = command
        values = _decoded(command)
        requests = tuple(with_values(request, values, "shared") for request in self._plan.requests)
        return replace(self._plan, requests=requests, cookies=command.cookies)

    def send(self, command: SendSetup) -> None:
        """Beside the load. The parent asks for one at a time."""
        self._sending = asyncio.get_running_loop().create_task(self._send(command))
        self._sending.add_done_callback(raise_faults)

    def share(self, share: Share, driver: Driver, jar: CookieJar | None) -> None:
        """`jar` gets the cookies that changed, and keeps its others."""
        if jar:
            for cookie in (each for each in self._newest.cookies if each not in share.cookies):
                jar.store(replace(cookie, expires_at=0))
            for cookie in (each for each in share.cookies if each not in self._newest.cookies):
                jar.store(cookie)
        self._newest = share
        if not self._renewing or self._renewing.done():
            self._renewing = asyncio.get_running_loop().create_task(self._renew(driver))
            self._renewing.add_done_callback(raise_faults)

    async def _renew(self, driver: Driver) -> None:
        """One request at each turn of the event loop, since hundreds at once would hold up the load."""
        while (share := self._newest) is not self._built:
            values, requests = _decoded(share), list(self._plan.requests)
            changed = {name for name, value in share.values.items() if self._built.values.get(name) != value}
            self._built, self._renewals = share, self._renewals + 1
            # With the old seed, a request that is built anew would repeat the run's first draws.
            seed = (self._plan.seed + (self._renewals << 40)) % 2**63
            for number, request in enumerate(self._plan.requests):
                if not number or changed & shared_names(request):  # the first also hands over the cookies
                    requests[number] = with_values(request, values, "shared")
                    plan = replace(self._plan, requests=tuple(requests), cookies=share.cookies, seed=seed)
                    driver.renew(plan, number)
                await asyncio.sleep(0)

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
