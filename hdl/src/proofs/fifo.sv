module proof #(WIDTH = `ITEM) (input clock, clear, push, pop, input [WIDTH-1:0] item);
    wire valid, full;
    wire [WIDTH-1:0] head;
    block dut(.*);
    if (1) begin : dut
        `include "fifo.svh"
    end
    `include "queue.svh"

    reg [2:0] pushed = 0;
    reg was_full = 0;
    always @(posedge clock) begin
        pushed <= clear ? 0 : {pushed, push};
        was_full <= !clear && (was_full || full);
    end
    // It has filled, and drains while it is fed.
    wire exercised = was_full && count == 1 && push && pop;

    always @* begin
        assume (!push || !full);
        assume (!pop || valid);

        in_order: assert (!valid || head == contents[WIDTH-1:0]);
        exact_full: assert (full == (count == 8));
        // As this holds straight after a pop too, it gives an item a clock.
        valid_after_four_clocks: assert (valid == (count > $countones(pushed)));

        invariant: assert (dut.consistent && holds_the_same && dut.on_time(pushed));
    end
endmodule
