module proof #(WIDTH = `ITEM) (input clock, clear, push, pop, input [WIDTH-1:0] item);
    wire valid;
    wire [WIDTH-1:0] head;
    wire [2:0] level;
    block dut(.*);
    if (1) begin : dut
        `include "short_fifo.svh"
    end
    `include "queue.svh"

    reg was_full = 0;
    always @(posedge clock) was_full <= !clear && (was_full || count == 7);
    // It has filled, and drains while it is fed.
    wire exercised = was_full && count == 1 && push && pop;

    always @* begin
        assume (!push || level < 7);
        assume (!pop || valid);

        in_order: assert (!valid || head == contents[WIDTH-1:0]);
        exact_level: assert (level == count);
        valid_after_one_clock: assert (valid == (count != 0));

        invariant: assert (dut.consistent && holds_the_same);
    end
endmodule
