"""What `--once` sent and got."""

from ....engine.model.plain_text import plain
from ....engine.runner.session.send_once import Exchange, Walk
from .output import console, print_note


def print_walk(walk: Walk) -> None:
    for exchange in walk.steps:
        if not exchange.address:  # the error that follows says why
            continue
        if len(walk.steps) + len(walk.not_sent) > 1:
            print_note(f"── {'set-up: ' * exchange.place.startswith('setup')}{exchange.title}")
        _print_exchange(exchange)
    if walk.not_sent:
        print_note(f"Not sent, as a step before failed: {', '.join(walk.not_sent)}")


def _print_exchange(exchange: Exchange) -> None:
    console.print(plain(exchange.request_text.rstrip("\n")), style="cyan", soft_wrap=True)
    if exchange.status:
        console.print(plain(f"\n{exchange.reply_head}\n\n{exchange.reply_body}".rstrip()), soft_wrap=True)
    if exchange.captured:
        lines = "".join(f"\nCaptured {name} = {value}" for name, value in exchange.captured.items())
        console.print(plain(lines), style="green", soft_wrap=True)
    verdict = exchange.error or "ok"
    print_note(
        f"\n{verdict}, after {exchange.elapsed_ms:.3g} ms, at {exchange.address} ({exchange.transport})\n"
    )
