import time

import pytest

from loadlens.engine.host.audit import Activity, audit_machine
from loadlens.engine.host.canaries import CANARIES, full_canaries
from loadlens.engine.host.environment import describe_machine, machine_facts
from loadlens.engine.host.system_files import SystemFiles

CPU = "sys/devices/system/cpu"
QUIET = {
    f"{CPU}/cpu0/cpufreq/scaling_governor": "performance",
    f"{CPU}/cpu1/cpufreq/scaling_governor": "performance",
    f"{CPU}/cpufreq/boost": "0",
    f"{CPU}/smt/active": "0",
    f"{CPU}/cpu0/cpuidle/state1/latency": "2",
    f"{CPU}/cpu0/cpuidle/state2/latency": "890",
    f"{CPU}/cpu0/cpuidle/state2/disable": "1",
    f"{CPU}/cpu0/topology/physical_package_id": "0",
    f"{CPU}/cpu1/topology/physical_package_id": "0",
    "proc/cpuinfo": "model name\t: Test CPU\nflags\t\t: fpu sse",
    "proc/sys/net/ipv4/ip_local_port_range": "32768\t60999",
    "sys/class/power_supply/BAT0/status": "Full",
    "sys/class/power_supply/mouse/status": "Discharging",
    "sys/class/power_supply/mouse/scope": "Device",
}
IDLE = Activity(busy_percent=1, steal_percent=0, descriptor_limit=65536)


def machine(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    return root


def test_a_tuned_machine_passes_every_check(tmp_path):
    assert {check.state for check in audit_machine(machine(tmp_path, QUIET), IDLE)} == {"ok"}


@pytest.mark.parametrize(
    ("path", "text", "key", "reading", "fix"),
    [
        (f"{CPU}/cpu1/cpufreq/scaling_governor", "powersave", "governor", "powersave", "cpupower"),
        (f"{CPU}/cpufreq/boost", "1", "turbo", "on", f"echo 0 | sudo tee /{CPU}/cpufreq/boost"),
        (
            f"{CPU}/intel_pstate/no_turbo",
            "0",
            "turbo",
            "on",
            f"echo 1 | sudo tee /{CPU}/intel_pstate/no_turbo",
        ),
        (f"{CPU}/smt/active", "1", "hyperthreading", "on", "smt/control"),
        (f"{CPU}/cpu0/cpuidle/state2/disable", "0", "idle_states", "890 µs", "idle-set"),
        (f"{CPU}/cpu1/topology/physical_package_id", "1", "sockets", "2", "numactl"),
        ("proc/cpuinfo", "flags : fpu hypervisor", "virtualisation", "virtual", "--repeat"),
        ("sys/class/power_supply/BAT0/status", "Discharging", "battery", "battery", ""),
        ("proc/sys/net/ipv4/ip_local_port_range", "60000 60999", "ports", "1,000", "sysctl"),
    ],
)
def test_each_source_of_noise_raises_its_own_warning(tmp_path, path, text, key, reading, fix):
    checks = audit_machine(machine(tmp_path, QUIET | {path: text}), IDLE)
    (warning,) = [check for check in checks if check.state != "ok"]
    assert (warning.key, warning.state) == (key, "warn")
    assert reading in warning.reading and fix in warning.fix and warning.advice


def test_a_busy_machine_is_warned_about(tmp_path):
    checks = audit_machine(machine(tmp_path, QUIET), Activity(40, 7, 1024))
    assert {c.key for c in checks if c.state == "warn"} == {"background_load", "steal_time", "descriptors"}


def test_idle_poll_settles_idle_states(tmp_path):
    checks = audit_machine(machine(tmp_path, {"proc/cmdline": "quiet idle=poll"}), IDLE)
    assert [check.state for check in checks if check.key == "idle_states"] == ["ok"]


def test_what_cannot_be_read_is_unknown(tmp_path):
    assert {check.state for check in audit_machine(tmp_path, Activity(None, None, None))} == {"unknown"}
    assert not {"governor", "turbo", "virtual"} & machine_facts(SystemFiles(tmp_path)).keys()


def test_facts_come_from_the_system_files(tmp_path):
    facts = machine_facts(SystemFiles(machine(tmp_path, QUIET)))
    assert (facts["cpu"], facts["governor"], facts["turbo"]) == ("Test CPU", "performance", "off")


def test_two_descriptions_have_the_same_facts_and_real_timings():
    first, second = describe_machine(), describe_machine()
    assert first.facts == second.facts
    assert first.canaries["sleep_10ms_us"] >= 10_000
    assert first.canaries["sleep_1ms_us"] >= 1_000


def test_the_full_set_has_every_canary_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    canaries = full_canaries(tmp_path)
    assert canaries.keys() == CANARIES.keys()
    assert min(canaries.values()) > 0
    assert not list(tmp_path.iterdir())
    assert "disk_latency_us" not in full_canaries(tmp_path / "missing")
