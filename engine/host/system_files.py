"""What Linux says about the machine in /sys and /proc. Elsewhere every reading is None."""

import re
from dataclasses import dataclass
from pathlib import Path

_CPU = "sys/devices/system/cpu"


@dataclass(frozen=True)
class SystemFiles:
    root: Path = Path("/")

    def read(self, path: str | Path) -> str | None:
        try:
            return (self.root / path).read_text(errors="replace").strip()
        except OSError:
            return None

    def read_all(self, pattern: str) -> list[str]:
        return [text for path in sorted(self.root.glob(pattern)) if (text := self.read(path))]

    def cpu_field(self, name: str) -> str | None:
        found = re.search(rf"^{name}\s*:\s*(.*)$", self.read("proc/cpuinfo") or "", re.MULTILINE)
        return found[1] if found else None

    def governors(self) -> list[str]:
        return sorted(set(self.read_all(f"{_CPU}/cpu[0-9]*/cpufreq/scaling_governor")))

    def turbo(self) -> tuple[bool, str] | None:
        """Whether turbo is on, and the command that turns it off with this driver."""
        for switch, off in ((f"{_CPU}/intel_pstate/no_turbo", "1"), (f"{_CPU}/cpufreq/boost", "0")):
            if (value := self.read(switch)) in ("0", "1"):
                return value != off, f"echo {off} | sudo tee /{switch}"
        return None

    def hyperthreading(self) -> bool | None:
        return {"1": True, "0": False}.get(self.read(f"{_CPU}/smt/active") or "")

    def sockets(self) -> int | None:
        return len(set(self.read_all(f"{_CPU}/cpu[0-9]*/topology/physical_package_id"))) or None

    def idle_polls(self) -> bool:
        return "idle=poll" in (self.read("proc/cmdline") or "").split()

    def slowest_wake_up_us(self) -> int | None:
        """The exit latency of the deepest idle state that is switched on."""
        latencies = [
            int(latency)
            for state in self.root.glob(f"{_CPU}/cpu0/cpuidle/state[0-9]*")
            if self.read(state / "disable") != "1"
            and (latency := self.read(state / "latency") or "").isdigit()
        ]
        return max(latencies, default=None)

    def virtual(self) -> bool | None:
        flags = self.cpu_field("flags")  # x86 only
        if flags is not None:
            return "hypervisor" in flags.split()
        return True if self.read("sys/hypervisor/type") else None

    def on_battery(self) -> bool | None:
        supplies = self.root / "sys/class/power_supply"
        if not supplies.is_dir():
            return None
        # A mouse or headset has a battery too, with the scope "Device".
        return any(
            self.read(supply / "status") == "Discharging" and self.read(supply / "scope") != "Device"
            for supply in supplies.glob("*")
        )

    def port_count(self) -> int | None:
        found = re.fullmatch(r"(\d+)\s+(\d+)", self.read("proc/sys/net/ipv4/ip_local_port_range") or "")
        return int(found[2]) - int(found[1]) + 1 if found else None
