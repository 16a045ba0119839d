"""What pasted text is, and how it joins the scenario in the form."""

from msgspec.structs import replace

from ...engine.model.scenario.scenario import Scenario


def needs_importing(text: str) -> bool:
    """Whether it is a command or several URLs, and not one address."""
    from ...engine.formats.commands.pasted import is_command
    from ...engine.formats.requests.traffic.url_list import is_several_urls

    return is_command(text) or is_several_urls(text)


def with_load_of(current: Scenario, imported: Scenario) -> Scenario:
    """For curl lines and request lists, which say what to send but not how hard.

    Nothing else is carried over: a header, certificate or proxy was meant for another server.
    """
    return replace(imported, load=current.load, engine=current.engine, require=current.require)
