"""What the user has to give before a scenario may run: its secrets, and consent to its hosts, commands and profile."""

import hashlib
import re

from PySide6.QtWidgets import QWidget

from ...engine.model.scenario.checks.consent import asks_for_profile, machines_of
from ...engine.model.scenario.effective import all_requests
from ...engine.model.scenario.scenario import Scenario
from ...engine.model.scenario.secrets import missing_secrets, secret_values
from ...engine.runner.cluster.extra import will_install_dask
from ..dialogs.consent import ask_secrets, confirm_commands, confirm_hosts, confirm_machines, confirm_profile
from ..panels.notices import Notices
from .editor import Editor

_PATH = re.compile(r"\A((?:\w+://)?(?>\{\{.*?\}\}|[^/?#])*+).*", re.DOTALL)  # and in the group, all before it


class Permits:
    """Secrets and accepted commands last while the same scenario is run again, and only in memory."""

    def __init__(self, parent: QWidget, editor: Editor, accepted_hosts: list[str], notices: Notices) -> None:
        self._parent, self._editor, self._notices = parent, editor, notices
        self._accepted_hosts = accepted_hosts
        self._secrets: dict[str, str] = {}
        self._secrets_for: object = None
        self._commands: list[str] = []
        self._machines: set[str] = set()
        self._profiled: object = None
        self._in_use: set[str] = set()
        editor.replaced.connect(self._forget_scenario)

    def secrets(self, scenario: Scenario, place: str = "") -> dict[str, str] | None:
        """None if the user would not give them. To send one `place`, those of the others are not asked for."""
        # A secret typed for one server must not go to another that asks by the same name.
        origins = {_PATH.sub(r"\1", each.request.url) for each in all_requests(scenario)}
        destination = (origins, scenario.connection, scenario.vars)
        if destination != self._secrets_for:
            self._secrets, self._secrets_for = {}, destination
        if names := missing_secrets(scenario, self._secrets, place):
            if (given := ask_secrets(self._parent, names)) is None:
                return None
            self._secrets |= given
        self._in_use.update(secret_values(scenario, self._secrets))
        return dict(self._secrets)

    def for_load(self, scenario: Scenario) -> dict[str, str] | None:
        """The secrets, once all has been agreed to. Raises InputError."""
        from ...engine.runner.batches.server_consent import commands_of, files_of
        from ...engine.runner.planning.run_plan import remote_hosts

        commands = commands_of(scenario)
        if commands and commands != self._commands:
            if not confirm_commands(self._parent, [*commands, *files_of(scenario)]):
                return None
            self._commands = commands
        if not self.for_machines(scenario):
            return None
        # Consent is for one server: a run from elsewhere, run again, may name any process.
        urls = [each.request.url for each in all_requests(scenario)]
        server = (urls, scenario.connection, scenario.server, scenario.engine.watch_pids)
        if asks_for_profile(scenario) and server != self._profiled:
            if not confirm_profile(self._parent):
                return None
            self._profiled = server
        if (secrets := self.secrets(scenario)) is None:
            return None
        accepted = self._accepted_hosts
        if hosts := [host for host in remote_hosts(scenario, secrets) if _digest(host) not in accepted]:
            if not confirm_hosts(self._parent, hosts):
                return None
            accepted += map(_digest, hosts)
        return secrets

    def for_machines(self, scenario: Scenario) -> bool:
        """Whether Loadlens may be run on the machines that it names."""
        machines = machines_of(scenario)
        if not self._machines.issuperset(machines):
            if not confirm_machines(
                self._parent, machines, bool(scenario.engine.cluster) and will_install_dask()
            ):
                return False
            self._machines = set(machines)
        return True

    def secret_values(self) -> set[str]:
        """All that the window has handled, to be kept out of the log."""
        typed = self._editor.as_typed()
        return self._in_use.union(secret_values(typed) if typed else ())

    def forget_all(self) -> None:
        self._forget_scenario()
        self._accepted_hosts.clear()
        self._notices.post("You will be asked again for secrets, commands, profiles and other machines.")

    def _forget_scenario(self) -> None:
        self._secrets, self._commands, self._machines, self._profiled = {}, [], set(), None


def _digest(host: str) -> str:
    """A host may have come from an {{env NAME}} field, whose value is never stored."""
    return hashlib.sha256(host.encode()).hexdigest()
