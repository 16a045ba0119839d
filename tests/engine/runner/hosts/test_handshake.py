"""Reaching hosts through a real sshd, and what is said when that fails."""

import pytest

from loadlens.engine.runner.hosts.fleet import Fleet
from loadlens.engine.runner.hosts.messages import greeting
from loadlens.engine.runner.hosts.ssh import SshLauncher


def contacts_of(*hosts):
    with Fleet(SshLauncher(hosts)) as fleet:
        fleet.shake_hands()
        return fleet.contacts


def test_a_host_is_met_past_its_login_script_and_its_clock_is_read(machines):
    machines.skew("alpha", -7.5)
    with (machines.folder / "alpha.sh").open("a") as script:
        script.write("printf 'Welcome \\033[1mhome'\n")
    [alpha] = contacts_of("alpha")
    assert (alpha.problem, alpha.noise, alpha.is_this_machine) == ("", "Welcome [1mhome", True)
    reading = alpha.clock.best
    assert abs(reading.counter_offset_ns - 86_400 * 10**9) <= reading.error_ns
    assert reading.unix_offset_ns == pytest.approx(-7.5e9, abs=reading.error_ns + 2e8)


def test_each_failure_says_what_mends_it(machines):
    machines.before("alpha", "PATH=/nowhere")
    machines.before("beta", "echo 'loadlens-relay 9.1.0 00000000'; exec cat")
    machines.before("gamma", "echo 'Error: No such option: --relay' >&2; exit 2")
    alpha, beta, gamma, stranger, locked = (
        each.problem for each in contacts_of("alpha", "beta", "gamma", "stranger", "locked")
    )
    assert "Loadlens was not found there" in alpha and "--remote-command" in alpha
    assert "it has Loadlens 9.1.0" in beta and "older than this one" in gamma
    assert all("ssh " in each and "pip install" in each for each in (alpha, beta, gamma))
    assert "Connect once with `ssh stranger`" in stranger
    assert "`ssh-copy-id locked`" in locked


def test_a_login_script_that_waits_or_prints_later_is_named(machines):
    machines.before("alpha", "echo 'Update now?'; read answer")
    machines.before("beta", f"printf '{greeting().decode()}You have mail'; read answer")
    with Fleet(SshLauncher(["alpha", "beta"])) as fleet:
        alpha, beta = fleet.contacts
        fleet.shake_hands(lambda: bool(alpha.noise and beta.problem))
    assert "“Update now?”. A login script" in alpha.problem
    assert "“You have mail”). A login script" in beta.problem
