// What a queue of at most eight items holds, the oldest lowest.
reg [3:0] count = 0;
reg [8*WIDTH-1:0] contents;
wire [3:0] staying = count - pop;
always @(posedge clock) begin
    count <= clear ? 0 : staying + push;
    if (pop) contents <= contents >> WIDTH;
    for (int i = 0; i < 8; i++) if (push && i == staying) contents[i*WIDTH+:WIDTH] <= item;
end

wire [7:0] differs;
for (genvar i = 0; i < 8; i++)
    assign differs[i] = i < count && contents[i*WIDTH+:WIDTH] != dut.contents[i*WIDTH+:WIDTH];
wire holds_the_same = dut.count == count && !differs;
