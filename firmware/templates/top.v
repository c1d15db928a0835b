// The top level for {{ board.name }}. `heddle firmware build` writes it from the board's description.

`default_nettype none

module heddle_top (
    input  wire        oscillator_p,
    input  wire        oscillator_n,
{%- for (n, port) in board.port.numbered() %}
    input  wire        port_{{ n }}_reference_p,
    input  wire        port_{{ n }}_reference_n,
    input  wire [3:0]  port_{{ n }}_rx_p,
    input  wire [3:0]  port_{{ n }}_rx_n,
    output wire [3:0]  port_{{ n }}_tx_p,
    output wire [3:0]  port_{{ n }}_tx_n,
{%- if port.led.is_some() %}
    output wire        port_{{ n }}_led,
{%- endif %}
{%- endfor %}
{%- for name in board.tied.keys() %}
    output wire        tied_{{ name }},
{%- endfor %}
    input  wire        pcie_reference_p,
    input  wire        pcie_reference_n,
    input  wire        pcie_reset_n,
    input  wire [15:0] pcie_rx_p,
    input  wire [15:0] pcie_rx_n,
    output wire [15:0] pcie_tx_p,
    output wire [15:0] pcie_tx_n
);
{%- for (name, tied) in board.tied %}
    assign tied_{{ name }} = 1'b{{ u8::from(*tied.high) }};
{%- endfor %}

    // Clocks.

    wire oscillator, feedback, locked;
    wire raw_clock, ungated_clock, clock;
    wire raw_init_clock, init_clock;

    IBUFDS oscillator_buffer (.I(oscillator_p), .IB(oscillator_n), .O(oscillator));

    MMCME4_BASE #(
        .CLKIN1_PERIOD({{ board.oscillator.mhz.period_ns() }}),
        .DIVCLK_DIVIDE({{ mmcm.input_divider }}),
        .CLKFBOUT_MULT_F({{ mmcm.multiplier|fmt("{:.3}") }}),
        .CLKOUT0_DIVIDE_F({{ mmcm.core_divider }}.000),
        .CLKOUT1_DIVIDE({{ mmcm.init_divider }})
    ) mmcm (
        .CLKIN1(oscillator),
        .CLKFBIN(feedback),
        .CLKFBOUT(feedback),
        .CLKOUT0(raw_clock),
        .CLKOUT1(raw_init_clock),
        .LOCKED(locked),
        .PWRDWN(1'b0),
        .RST(1'b0)
    );

    // The card has no reset, so it must see no edge before the clock is stable.
    (* ASYNC_REG = "TRUE" *) reg [2:0] lock_seen = 3'd0;
    always @(posedge ungated_clock) lock_seen <= {lock_seen[1:0], locked};

    BUFG ungated_buffer (.I(raw_clock), .O(ungated_clock));
    BUFGCE clock_gate (.I(raw_clock), .CE(lock_seen[2]), .O(clock));
    BUFG init_buffer (.I(raw_init_clock), .O(init_clock));

    // PCIe.

    wire pcie_reference, pcie_transceiver_reference;
    wire [3:0] s_axis_cc_tready, s_axis_rq_tready;
{%- for (name, bits) in PCIE_SIGNALS %}
    wire {{ self::range(**bits) }}{{ name }};
{%- endfor %}

    IBUFDS_GTE4 #(.REFCLK_HROW_CK_SEL(2'b00)) pcie_reference_buffer (
        .I(pcie_reference_p),
        .IB(pcie_reference_n),
        .CEB(1'b0),
        .O(pcie_transceiver_reference),
        .ODIV2(pcie_reference)
    );

    heddle_pcie pcie (
        .sys_clk(pcie_reference),
        .sys_clk_gt(pcie_transceiver_reference),
        .sys_reset(pcie_reset_n),
        .pci_exp_rxp(pcie_rx_p),
        .pci_exp_rxn(pcie_rx_n),
        .pci_exp_txp(pcie_tx_p),
        .pci_exp_txn(pcie_tx_n),
{%- for (name, _) in PCIE_SIGNALS %}
        .{{ name }}({{ name }}),
{%- endfor %}
        .s_axis_cc_tready(s_axis_cc_tready),
        .s_axis_rq_tready(s_axis_rq_tready),
        .pcie_cq_np_req(2'd1),
        .cfg_config_space_enable(1'b1),
        .cfg_link_training_enable(1'b1),
        .cfg_power_state_change_ack(1'b1),
        // The bridge sends its interrupt as a write.
        .cfg_interrupt_int(4'd0),
        .cfg_interrupt_pending(4'd0),
        .cfg_interrupt_msi_function_number(8'd0),
        .cfg_interrupt_msix_address(64'd0),
        .cfg_interrupt_msix_data(32'd0),
        .cfg_interrupt_msix_int(1'b0),
        .cfg_interrupt_msix_vec_pending(2'd0),
        .cfg_ds_bus_number(8'd0),
        .cfg_ds_device_number(5'd0),
        .cfg_ds_port_number(8'd0),
        .cfg_dsn(64'd0),
        .cfg_err_cor_in(1'b0),
        .cfg_err_uncor_in(1'b0),
        .cfg_fc_sel(3'd0),
        .cfg_hot_reset_in(1'b0),
        .cfg_mgmt_addr(10'd0),
        .cfg_mgmt_byte_enable(4'd0),
        .cfg_mgmt_debug_access(1'b0),
        .cfg_mgmt_function_number(8'd0),
        .cfg_mgmt_read(1'b0),
        .cfg_mgmt_write(1'b0),
        .cfg_mgmt_write_data(32'd0),
        .cfg_msg_transmit(1'b0),
        .cfg_msg_transmit_data(32'd0),
        .cfg_msg_transmit_type(3'd0),
        .cfg_pm_aspm_l1_entry_reject(1'b0),
        .cfg_pm_aspm_tx_l0s_entry_disable(1'b0),
        .cfg_req_pm_transition_l23_ready(1'b0),
        .cfg_vf_flr_done(1'b0),
        .cfg_vf_flr_func_num(8'd0)
    );
{%- for (n, _) in board.port.numbered() %}

    // Port {{ n }}. Its receiver uses the transmit clock too, which runs with or without a link.

    wire mac_{{ n }}_clock, mac_{{ n }}_sys_reset;
{%- for (name, bits) in MAC_SIGNALS %}
    wire {{ self::range(**bits) }}mac_{{ n }}_{{ name }};
{%- endfor %}

    heddle_mac_{{ n }} mac_{{ n }} (
        .init_clk(init_clock),
        .sys_reset(mac_{{ n }}_sys_reset || !locked),
        .gt_ref_clk_p(port_{{ n }}_reference_p),
        .gt_ref_clk_n(port_{{ n }}_reference_n),
        .gt_rxp_in(port_{{ n }}_rx_p),
        .gt_rxn_in(port_{{ n }}_rx_n),
        .gt_txp_out(port_{{ n }}_tx_p),
        .gt_txn_out(port_{{ n }}_tx_n),
        .gt_txusrclk2(mac_{{ n }}_clock),
        .rx_clk(mac_{{ n }}_clock),
{%- for (name, _) in MAC_SIGNALS %}
        .{{ name }}(mac_{{ n }}_{{ name }}),
{%- endfor %}
        .ctl_rx_rsfec_enable(1'b{{ u8::from(*fec) }}),
        .ctl_tx_rsfec_enable(1'b{{ u8::from(*fec) }}),
        .ctl_rx_rsfec_enable_correction(1'b1),
        .ctl_rx_rsfec_enable_indication(1'b1),
        .ctl_rsfec_ieee_error_indication_mode(1'b1),
        .core_drp_reset(1'b0),
        .core_rx_reset(1'b0),
        .core_tx_reset(1'b0),
        .ctl_rx_force_resync(1'b0),
        .ctl_rx_test_pattern(1'b0),
        .ctl_tx_send_lfi(1'b0),
        .ctl_tx_test_pattern(1'b0),
        .drp_addr(10'd0),
        .drp_clk(1'b0),
        .drp_di(16'd0),
        .drp_en(1'b0),
        .drp_we(1'b0),
        .gt_loopback_in(12'd0),
        .gtwiz_reset_tx_datapath(1'b0),
        .tx_preamblein(56'd0)
    );
{%- endfor %}

    // The serial number.

    wire dna_read, dna_shift, dna_dout;

    DNA_PORTE2 dna (.CLK(init_clock), .READ(dna_read), .SHIFT(dna_shift), .DIN(1'b0), .DOUT(dna_dout));

    // The card.

    wire [1:0] link_up;
{%- for (n, port) in board.port.numbered() %}
{%- if port.led.is_some() %}
    assign port_{{ n }}_led = link_up[{{ n }}];
{%- endif %}
{%- endfor %}

    heddle_card card (
        .clock(clock),
{%- for (name, _) in PCIE_SIGNALS %}
        .{{ name }}({{ name }}),
{%- endfor %}
        // The block gives four copies of each.
        .s_axis_cc_tready(s_axis_cc_tready[0]),
        .s_axis_rq_tready(s_axis_rq_tready[0]),
{%- for (n, _) in board.port.numbered() %}
        .mac_{{ n }}_rx_clk(mac_{{ n }}_clock),
        .mac_{{ n }}_tx_clk(mac_{{ n }}_clock),
        .mac_{{ n }}_sys_reset(mac_{{ n }}_sys_reset),
{%- for (name, _) in MAC_SIGNALS %}
        .mac_{{ n }}_{{ name }}(mac_{{ n }}_{{ name }}),
{%- endfor %}
{%- endfor %}
        .dna_clk(init_clock),
        .dna_read(dna_read),
        .dna_shift(dna_shift),
        .dna_dout(dna_dout),
        .link_up(link_up)
    );
endmodule

`default_nettype wire

