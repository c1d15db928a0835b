// The vendor's primitives and IP as empty modules, written apart from the generator.
//
// Each has every input that it has when configured as in ip.tcl, but only the outputs in use: an
// output may stay open. The IP's names and widths are those of modules that Vivado generated for
// pcie4c_uscale_plus 1.0 and cmac_usplus 3.1; docs/firmware.md has the sources.

module IBUFDS (input I, IB, output O);
endmodule

module IBUFDS_GTE4 #(parameter [1:0] REFCLK_HROW_CK_SEL = 0) (input I, IB, CEB, output O, ODIV2);
endmodule

module BUFG (input I, output O);
endmodule

module BUFGCE (input I, CE, output O);
endmodule

module DNA_PORTE2 (input CLK, READ, SHIFT, DIN, output DOUT);
endmodule

module MMCME4_BASE #(
    parameter real CLKIN1_PERIOD = 0, CLKFBOUT_MULT_F = 5, CLKOUT0_DIVIDE_F = 1,
    parameter integer DIVCLK_DIVIDE = 1, CLKOUT1_DIVIDE = 1
) (
    input CLKIN1, CLKFBIN, PWRDWN, RST,
    output CLKFBOUT, CLKOUT0, CLKOUT1, LOCKED
);
endmodule

module heddle_pcie (
    input sys_clk, sys_clk_gt, sys_reset,
    input [15:0] pci_exp_rxp, pci_exp_rxn,
    output [15:0] pci_exp_txp, pci_exp_txn,
    output user_clk, user_reset,

    input [511:0] s_axis_rq_tdata, s_axis_cc_tdata,
    input [15:0] s_axis_rq_tkeep, s_axis_cc_tkeep,
    input s_axis_rq_tlast, s_axis_rq_tvalid, s_axis_cc_tlast, s_axis_cc_tvalid,
    input [136:0] s_axis_rq_tuser,
    input [80:0] s_axis_cc_tuser,
    output [3:0] s_axis_rq_tready, s_axis_cc_tready,

    output [511:0] m_axis_rc_tdata, m_axis_cq_tdata,
    output [15:0] m_axis_rc_tkeep, m_axis_cq_tkeep,
    output m_axis_rc_tlast, m_axis_rc_tvalid, m_axis_cq_tlast, m_axis_cq_tvalid,
    output [160:0] m_axis_rc_tuser,
    output [182:0] m_axis_cq_tuser,
    input m_axis_rc_tready, m_axis_cq_tready,

    output [5:0] pcie_rq_seq_num0, pcie_rq_seq_num1,
    output pcie_rq_seq_num_vld0, pcie_rq_seq_num_vld1,
    input [1:0] pcie_cq_np_req,
    output [2:0] cfg_max_read_req,
    output [15:0] cfg_function_status,

    input [9:0] cfg_mgmt_addr,
    input [7:0] cfg_mgmt_function_number,
    input [31:0] cfg_mgmt_write_data,
    input [3:0] cfg_mgmt_byte_enable,
    input cfg_mgmt_write, cfg_mgmt_read, cfg_mgmt_debug_access,

    input cfg_msg_transmit,
    input [2:0] cfg_msg_transmit_type,
    input [31:0] cfg_msg_transmit_data,
    input [2:0] cfg_fc_sel,

    input [63:0] cfg_dsn,
    input cfg_power_state_change_ack, cfg_err_cor_in, cfg_err_uncor_in, cfg_link_training_enable,
    output [3:0] cfg_flr_in_process,
    input [3:0] cfg_flr_done,
    input [7:0] cfg_vf_flr_func_num,
    input [0:0] cfg_vf_flr_done,
    input cfg_pm_aspm_l1_entry_reject, cfg_pm_aspm_tx_l0s_entry_disable,
    input cfg_config_space_enable, cfg_req_pm_transition_l23_ready, cfg_hot_reset_in,
    input [7:0] cfg_ds_port_number, cfg_ds_bus_number,
    input [4:0] cfg_ds_device_number,

    input [3:0] cfg_interrupt_int, cfg_interrupt_pending,
    input [7:0] cfg_interrupt_msi_function_number,
    output [3:0] cfg_interrupt_msix_enable, cfg_interrupt_msix_mask,
    input [31:0] cfg_interrupt_msix_data,
    input [63:0] cfg_interrupt_msix_address,
    input cfg_interrupt_msix_int,
    input [1:0] cfg_interrupt_msix_vec_pending
);
endmodule

`define CMAC_PORTS \
    input sys_reset, init_clk, gt_ref_clk_p, gt_ref_clk_n, \
    input [3:0] gt_rxp_in, gt_rxn_in, \
    output [3:0] gt_txp_out, gt_txn_out, \
    output gt_txusrclk2, \
    input [11:0] gt_loopback_in, \
    input gtwiz_reset_tx_datapath, gtwiz_reset_rx_datapath, \
    input rx_clk, core_rx_reset, core_tx_reset, \
    output usr_rx_reset, usr_tx_reset, \
    output rx_axis_tvalid, rx_axis_tlast, rx_axis_tuser, \
    output [511:0] rx_axis_tdata, \
    output [63:0] rx_axis_tkeep, \
    input tx_axis_tvalid, tx_axis_tlast, tx_axis_tuser, \
    input [511:0] tx_axis_tdata, \
    input [63:0] tx_axis_tkeep, \
    output tx_axis_tready, tx_unfout, \
    input [55:0] tx_preamblein, \
    input ctl_tx_rsfec_enable, ctl_rx_rsfec_enable, ctl_rsfec_ieee_error_indication_mode, \
    input ctl_rx_rsfec_enable_correction, ctl_rx_rsfec_enable_indication, \
    input ctl_tx_enable, ctl_tx_send_idle, ctl_tx_send_rfi, ctl_tx_send_lfi, ctl_tx_test_pattern, \
    input ctl_rx_enable, ctl_rx_force_resync, ctl_rx_test_pattern, \
    output stat_rx_status, stat_rx_remote_fault, \
    output stat_rx_rsfec_corrected_cw_inc, stat_rx_rsfec_uncorrected_cw_inc, \
    input core_drp_reset, drp_clk, drp_en, drp_we, \
    input [9:0] drp_addr, \
    input [15:0] drp_di

module heddle_mac_0 (`CMAC_PORTS);
endmodule

module heddle_mac_1 (`CMAC_PORTS);
endmodule
