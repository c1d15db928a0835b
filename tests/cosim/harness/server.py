"""The whole card among its models, in lockstep with a Rust test on standard input.

Each request and each answer is a line of JSON. Time passes only while a request is served.
"""

import json
import mmap
import os
import socket
import sys
from pathlib import Path

import cocotb
from cocotb.simtime import get_sim_time
from cocotb.triggers import First, Timer

from harness.dna import give_dna
from harness.ethernet import Port
from harness.pcie import Host
from harness.pins import ABI, CORE_HZ, Handle, sleep, start_clock


class Requests:
    """Each method serves the request of its name."""

    def __init__(self, dut: Handle) -> None:
        with Path(os.environ["HEDDLE_MEMORY"]).open("r+b") as file:
            memory = mmap.mmap(file.fileno(), 0)
        start_clock(dut.clock, CORE_HZ)
        cocotb.start_soon(give_dna(dut, int(ABI["serial"], 16)))
        self.dut = dut
        self.host = Host(dut, memory, int(os.environ["HEDDLE_MEMORY_ADDRESS"]))
        self.ports = [Port(dut, "mac_0_", 100, -100), Port(dut, "mac_1_", 37, -71)]

    async def run(self, nanoseconds: int) -> None:
        await sleep(nanoseconds)

    async def boot(self) -> list[int]:
        await self.host.boot()
        function = self.host.function
        return [function.vendor_id, function.device_id, function.bar_size[0]]

    async def shut_down(self) -> None:
        await self.host.shut_down()

    async def reset_function(self) -> None:
        await self.host.reset_function()

    async def clear_bus_master(self) -> None:
        await self.host.function.clear_master()

    async def enable(self) -> None:
        await self.host.enable()

    async def read(self, offset: int) -> int:
        return int(await self.host.registers.read_qword(offset))

    async def write(self, offset: int, value: int) -> None:
        await self.host.registers.write_qword(offset, value)

    async def wait_for_interrupt(self, nanoseconds: int) -> bool:
        event = self.host.interrupted
        if nanoseconds and not event.is_set():
            await First(event.wait(), Timer(nanoseconds, "ns"))
        has_come = event.is_set()
        event.clear()
        return has_come

    async def interrupts(self) -> int:
        return self.host.interrupts

    async def dma_requests(self) -> int:
        return self.host.requests.packets

    async def send(self, port: int, frames: list[str]) -> None:
        for frame in frames:
            self.ports[port].mac.rx.send_nowait(bytes.fromhex(frame))

    async def take(self, port: int) -> list[tuple[int, str]]:
        """The frames that have left, each with the nanosecond in which it began."""
        sink = self.ports[port].mac.tx
        frames = [sink.recv_nowait() for _ in range(sink.count())]
        return [(frame.sim_time_start // 10**6, frame.data.hex()) for frame in frames]

    async def set_signal(self, port: int, is_present: bool) -> None:
        await self.ports[port].set_signal(is_present)

    async def pulse(self, port: int, pin: str, times: int) -> None:
        await self.ports[port].pulse(pin, times)

    async def pin(self, name: str) -> int:
        return int(getattr(self.dut, name).value)


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def serve(dut: Handle) -> None:
    requests = Requests(dut)
    with socket.socket(fileno=sys.stdin.fileno()) as peer:
        for line in peer.makefile():
            name, arguments = json.loads(line)
            answer = await getattr(requests, name)(*arguments)
            peer.sendall(f"{json.dumps([int(get_sim_time('ns')), answer])}\n".encode())
