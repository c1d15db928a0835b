// A C interface to one Verilated core. The build script defines CORE as its class, and
// INPUTS and OUTPUTS as its lists of pins. ffi.rs is the other side.

#include <memory>

#include "verilated_vcd_c.h"

#define DECLARE(type, name) type name;
#define DRIVE(type, name) core.name = inputs->name;
#define SAMPLE(type, name) outputs->name = core.name;
#define PASTE(left, right) left##right
#define JOIN(left, right) PASTE(left, right)

namespace {

struct Inputs { INPUTS(DECLARE) };
struct Outputs { OUTPUTS(DECLARE) };

struct Context : VerilatedContext {
    Context() {
        threads(1);
        traceEverOn(true);
    }
};

struct Simulation {
    Context context;
    CORE core{&context};
    std::unique_ptr<VerilatedVcdC> waveform;

    void settle(bool clock, uint64_t picoseconds) {
        core.clock = clock;
        core.eval();
        if (waveform) waveform->dump(picoseconds);
    }
};

Simulation* create(bool closed) {
    auto simulation = new Simulation;
    const char* arguments[] = {"+closed"};
    simulation->context.commandArgs(closed ? 1 : 0, arguments);
    return simulation;
}

void destroy(Simulation* simulation) {
    // Verilator finds its context through a thread-local, which may name another core's.
    Verilated::threadContextp(&simulation->context);
    simulation->core.final();
    delete simulation;
}

bool trace(Simulation* simulation, const char* path) {
    Verilated::threadContextp(&simulation->context);
    auto waveform = std::make_unique<VerilatedVcdC>();
    simulation->core.trace(waveform.get(), 99);
    waveform->open(path);
    if (!waveform->isOpen()) return false;
    simulation->waveform = std::move(waveform);
    return true;
}

void tick(Simulation* simulation, const Inputs* inputs, Outputs* outputs, uint64_t falls_at,
          uint64_t rises_at) {
    Verilated::threadContextp(&simulation->context);
    CORE& core = simulation->core;
    INPUTS(DRIVE)
    simulation->settle(false, falls_at);
    simulation->settle(true, rises_at);
    OUTPUTS(SAMPLE)
}

}  // namespace

struct Interface {
    void* functions[4];
};

extern "C" const Interface JOIN(heddle_, CORE) = {
    {(void*)create, (void*)destroy, (void*)trace, (void*)tick}};
