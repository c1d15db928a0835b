// heddle_card: the core with its PCIe bridge and MAC glue. It has no vendor primitive.
//
// Written by `heddle firmware verilog --card`. Licence: MIT or Apache-2.0.
// Interface version {{ Identity::CURRENT.version }}, source revision {{ revision }}.
// From power-up until its first policy it {% if closed %}drops all RoCE{% else %}is a wire{% endif %}.
//
// All state, RAM too, must be zero at power-up: there is no reset of the whole. Each instance has a
// module of its own, named by its path. `heddle firmware build --project-only` shows how to
// configure, connect and constrain the vendor's blocks, whose port names these are.
//
// clock           The core's 300 MHz. It must not run before it is stable.
// link_up         Bit p: port p has a link.
// user_*          The clock and reset of the UltraScale+ PCIe block.
// m_axis_*        Its CQ and RC streams: 512 bits, dword-aligned, with no straddling.
// s_axis_*        Its CC and RQ streams, with client tags.
// pcie_*          Its sequence numbers.
// cfg_*           Its function's state, MSI-X state and function-level reset.
// dna_*           A DNA_PORTE2, for the serial number, and its clock of 100 MHz.
// mac_0_*         The 100G CMAC that faces the NIC, as AXI-Stream, with its pause logic off.
// mac_1_*         The one that faces the fabric.

