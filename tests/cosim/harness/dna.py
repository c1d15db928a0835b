"""The FPGA's device DNA, as a DNA_PORTE2 gives it."""

from cocotb.triggers import RisingEdge

from harness.pins import Handle, start_clock

DNA_HZ = 100e6
# Well over its 96 bits. After these its clock stops, to spare the simulator.
CLOCKS = 200


async def give_dna(dut: Handle, dna: int) -> None:
    clock, register = start_clock(dut.dna_clk, DNA_HZ), 0
    for _ in range(CLOCKS):
        await RisingEdge(dut.dna_clk)
        if dut.dna_read.value:
            register = dna
        elif dut.dna_shift.value:
            register >>= 1
        dut.dna_dout.value = register & 1
    clock.stop()
