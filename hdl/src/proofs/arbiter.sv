module proof(input clock, input [1:0] offered, input [`DESCRIPTOR-1:0] offers_0, offers_1);
    wire [1:0] accept;
    wire [`DESCRIPTOR-1:0] descriptor;
    block dut(
        .offered_0(offered[0]), .offered_1(offered[1]), .accept_0(accept[0]), .accept_1(accept[1]), .*
    );

    reg [1:0] waited = 0;
    reg [`DESCRIPTOR-1:0] expected = 0;
    always @(posedge clock) begin
        waited <= offered & ~accept;
        expected <= accept[1] ? offers_1 : offers_0;
        expected[`PORT_AT] <= accept[1];
        expected[`VALID_AT] <= |accept;
    end
    // The host port's turn comes while the fabric port still offers.
    wire exercised = waited[0] && &offered && accept[0];

    always @* begin
        one_grant: assert (!(&accept));
        only_to_an_offer: assert (!(accept & ~offered));
        never_idle: assert (|accept || !offered);
        waits_one_turn: assert (!(waited & offered & ~accept));
        right_descriptor:
            assert (expected[`VALID_AT] ? descriptor == expected : !descriptor[`VALID_AT]);
    end
endmodule
