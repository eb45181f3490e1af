/* A plugin for qemu 7.2. Between two of an aarch64 guest's calls to getppid(), it counts the instructions
 * executed and the different cache lines read or written, and appends both to the file named by $COUNTS. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GETPPID = 173, LINE_BITS = 6, SLOT_BITS = 22, SLOTS = 1 << SLOT_BITS };
enum { ADD_U64 = 0, NO_REGISTERS = 0, READS_AND_WRITES = 3 };

/* Debian does not ship qemu-plugin.h. */
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void *callback);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, void *callback);
void qemu_plugin_register_vcpu_tb_exec_inline(void *block, int operation, void *counter, uint64_t amount);
void qemu_plugin_register_vcpu_mem_cb(void *instruction, void *callback, int flags, int kinds, void *data);
size_t qemu_plugin_tb_n_insns(void *block);
void *qemu_plugin_tb_get_insn(void *block, size_t index);

int qemu_plugin_version = 1;

static int counting;
static uint64_t instructions, lines, seen[SLOTS];

static void on_access(unsigned cpu, uint32_t info, uint64_t address) {
    if (!counting) return;
    uint64_t line = address >> LINE_BITS, slot = line * 0x9E3779B97F4A7C15 >> (64 - SLOT_BITS);
    while (seen[slot] && seen[slot] != line) slot = (slot + 1) % SLOTS;
    lines += !seen[slot];
    seen[slot] = line;
}

static void on_translation(uint64_t id, void *block) {
    size_t size = qemu_plugin_tb_n_insns(block);
    qemu_plugin_register_vcpu_tb_exec_inline(block, ADD_U64, &instructions, size);
    for (size_t i = 0; i < size; i++) {
        void *instruction = qemu_plugin_tb_get_insn(block, i);
        qemu_plugin_register_vcpu_mem_cb(instruction, on_access, NO_REGISTERS, READS_AND_WRITES, NULL);
    }
}

static void on_syscall(uint64_t id, unsigned cpu, int64_t number) {
    if (number != GETPPID) return;
    if (counting) {
        FILE *file = fopen(getenv("COUNTS"), "a");
        fprintf(file, "%lu %lu\n", instructions, lines << LINE_BITS);
        fclose(file);
        memset(seen, 0, sizeof seen);
    }
    counting = !counting;
    instructions = lines = 0;
}

int qemu_plugin_install(uint64_t id) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
    qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
    return 0;
}
