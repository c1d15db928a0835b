// Designs whose depth and cost are known. This comment declares no module long at all.

// A LUT folds six bits into one, so 6^n bits take n levels.
module parity #(parameter BITS = 36) (input clock, input [BITS-1:0] in, output reg odd);
    reg [BITS-1:0] held;
    always @(posedge clock) {held, odd} <= {in, ^held};
endmodule

module two_blocks(input clock, input [5:0] a, input [15:0] b, output x, y);
    parity #(6) narrow(clock, a, x);
    parity #(16) wide(clock, b, y);
endmodule

// A LUT before each bit of a carry chain.
module adder #(parameter BITS = 64) (input [BITS-1:0] a, b, output [BITS-1:0] sum);
    assign sum = a + b;
endmodule

module long_adder(input [67:0] a, b, output [67:0] sum);
    adder #(68) adder(a, b, sum);
endmodule

// Four sums in a row, each of a LUT and a chain, beside logic that needs two levels.
module sums(input clock, input [15:0] in, key, output reg [15:0] total, output odd);
    wire [15:0] a = in + key, b = {a[0], a[15:1]} + key, c = {b[0], b[15:1]} + key;
    always @(posedge clock) total <= {c[0], c[15:1]} + key;
    parity #(16) beside(clock, in, odd);
endmodule

// The address takes one level, the read one, and the parity one.
module lut_ram(input clock, write, input [4:0] at, a, b, input [5:0] data, output odd);
    (* ram_style = "distributed" *) reg [5:0] words [0:31];
    always @(posedge clock) if (write) words[at] <= data;
    assign odd = ^words[a ^ b];
endmodule

module delay(input clock, in, output out);
    reg [15:0] line;
    always @(posedge clock) line <= {line, in};
    assign out = line[15];
endmodule

module delay_in_flip_flops(input clock, in, output out);
    (* shreg_extract = "no" *) reg [15:0] line;
    always @(posedge clock) line <= {line, in};
    assign out = line[15];
endmodule

module ram #(parameter STYLE = "block", ADDRESS = 9) (
    input clock, write, input [ADDRESS-1:0] to, from, input [71:0] data, output reg [71:0] fetched
);
    (* ram_style = STYLE *) reg [71:0] words [0:(1 << ADDRESS) - 1];
    always @(posedge clock) begin
        if (write) words[to] <= data;
        fetched <= words[from];
    end
endmodule

module deep_ram(input clock, write, input [14:0] to, from, input [71:0] data, output reg [71:0] word);
    wire [71:0] fetched;
    ram #("ultra", 15) ram(clock, write, to, from, data, fetched);
    always @(posedge clock) word <= fetched;
endmodule

module ram_into_logic(input clock, write, input [8:0] to, from, input [71:0] data, output reg [71:0] word);
    wire [71:0] fetched;
    ram ram(clock, write, to, from, data, fetched);
    always @(posedge clock) word <= fetched ^ data;
endmodule

module product(input clock, input [15:0] a, b, output reg [31:0] result);
    reg [15:0] x, y;
    always @(posedge clock) {x, y, result} <= {a, b, {16'b0, x} * y};
endmodule

module logic_into_product(input clock, input [15:0] a, b, output reg [31:0] result);
    always @(posedge clock) result <= {16'b0, a ^ b} * b;
endmodule

module ring(input a, b, output out);
    assign out = (out & a) ^ b;
endmodule

module latch(input open, in, output reg held);
    always @(*) if (open) held = in;
endmodule

// As the core's TwoPortRam.
module shared_port(input clock, write, input [11:0] own, shared, input [71:0] data, output reg [71:0] first, second);
    (* ram_style = "ultra" *) reg [71:0] words [0:4095];
    reg [71:0] fetched, shared_fetched;
    always @(posedge clock) begin
        fetched <= words[own];
        if (write) words[shared] <= data;
        else shared_fetched <= words[shared];
        {first, second} <= {fetched, shared_fetched};
    end
endmodule
