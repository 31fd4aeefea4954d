//! One instruction of every x86 form, for importing and measuring timings.

use iced_x86::{
    Code, CpuidFeature, DecoderOptions, Encoder, EncodingKind, Instruction, Mnemonic,
    OpCodeOperandKind, OpKind, Register,
};

/// Register numbers for the operands in turn. None has a fixed role in any instruction.
const PLAIN_REGISTERS: [u8; 5] = [3, 5, 7, 1, 2];
/// The base of every memory operand.
pub const BASE: Register = Register::RSI;

/// An opcode, with its register-or-memory operand settled.
#[derive(Debug, Clone, Copy)]
pub struct Template {
    code: Code,
    in_memory: bool,
}

/// Every opcode that user code can run, the older encodings first.
pub fn templates() -> impl Iterator<Item = Template> {
    let is_usable = |code: &Code| {
        let info = code.op_code();
        let is_foreign = |feature: &CpuidFeature| {
            matches!(
                feature,
                CpuidFeature::KNC | CpuidFeature::AVX512_4FMAPS | CpuidFeature::AVX512_4VNNIW
            )
        };
        info.is_instruction()
            && info.mode64()
            && info.cpl3()
            && info.decoder_option() == DecoderOptions::NONE
            && !matches!(info.encoding(), EncodingKind::MVEX | EncodingKind::D3NOW)
            && !code.cpuid_features().iter().any(is_foreign)
    };
    let both = |code| [false, true].map(|in_memory| Template { code, in_memory });
    Code::values().filter(is_usable).flat_map(both)
}

/// The bytes of each sample, with those of its twin on registers if it has a memory operand.
pub fn samples() -> Vec<(Vec<u8>, Option<Vec<u8>>)> {
    let mut samples = Vec::new();
    for template in templates() {
        let Some(instruction) = template.instruction(PLAIN_REGISTERS) else {
            continue;
        };
        let twin = template
            .twin()
            .and_then(|twin| twin.encode(PLAIN_REGISTERS));
        let encodings = variants(instruction)
            .into_iter()
            .filter_map(|it| encode(&it));
        samples.extend(encodings.map(|bytes| (bytes, twin.clone())));
    }
    samples
}

/// The instruction, and those that have its opcode but another form.
fn variants(plain: Instruction) -> Vec<Instruction> {
    let mut variants = vec![plain];
    let mut add = |change: &dyn Fn(&mut Instruction)| {
        let mut variant = plain;
        change(&mut variant);
        variants.push(variant);
    };
    if plain.is_string_instruction() {
        add(&|it| it.set_has_rep_prefix(true));
    } else if plain.op_code().can_use_lock_prefix() && plain.op0_kind() == OpKind::Memory {
        add(&|it| it.set_has_lock_prefix(true));
    } else if plain.mnemonic() == Mnemonic::Lea {
        add(&|it| it.set_memory_base(Register::RIP));
        for (scale, displacement) in [(1, 0), (1, 1), (4, 0), (4, 1)] {
            add(&|it| {
                it.set_memory_index(Register::RDI);
                it.set_memory_index_scale(scale);
                it.set_memory_displacement64(displacement);
                it.set_memory_displ_size(displacement as u32);
            });
        }
    }
    variants
}

fn encode(instruction: &Instruction) -> Option<Vec<u8>> {
    let mut encoder = Encoder::new(64);
    encoder.encode(instruction, 0).ok()?;
    Some(encoder.take_buffer())
}

impl Template {
    /// The same opcode with a register in place of its memory operand.
    pub fn twin(self) -> Option<Self> {
        self.in_memory.then_some(Self {
            in_memory: false,
            ..self
        })
    }

    /// Its bytes, with these register numbers for its operands in turn.
    pub fn encode(self, registers: [u8; 5]) -> Option<Vec<u8>> {
        encode(&self.instruction(registers)?)
    }

    fn instruction(self, registers: [u8; 5]) -> Option<Instruction> {
        let info = self.code.op_code();
        let mut instruction = Instruction::default();
        instruction.set_code(self.code);
        if info.require_op_mask_register() {
            instruction.set_op_mask(Register::K1);
        }
        for ((operand, &kind), number) in (0..).zip(info.op_kinds()).zip(registers) {
            self.set_operand(&mut instruction, operand, kind, number.into())?;
        }
        let has_memory = instruction.op_kinds().any(|kind| kind == OpKind::Memory);
        (has_memory == self.in_memory).then_some(instruction)
    }

    fn set_operand(
        self,
        instruction: &mut Instruction,
        operand: u32,
        kind: OpCodeOperandKind,
        number: u32,
    ) -> Option<()> {
        let op_kind = if let Some(index) = self.memory_index(kind, number) {
            instruction.set_memory_base(BASE);
            instruction.set_memory_index(index);
            OpKind::Memory
        } else if let Some(register) = register(kind, number) {
            instruction.set_op_register(operand, register);
            OpKind::Register
        } else {
            other_operand(kind, operand, self.code)?
        };
        instruction.set_op_kind(operand, op_kind);
        // Assemblers have shorter forms for 1, and cores have shortcuts for 0.
        let value = if kind == OpCodeOperandKind::imm8_const_1 {
            1
        } else {
            3
        };
        if instruction.try_immediate(operand).is_ok() {
            instruction.set_immediate_u32(operand, value);
        }
        Some(())
    }

    /// The index register of the operand, if it is in memory.
    fn memory_index(self, kind: OpCodeOperandKind, number: u32) -> Option<Register> {
        use OpCodeOperandKind::*;
        match kind {
            mem | sibmem => Some(Register::None),
            mem_vsib32x | mem_vsib64x => Some(Register::XMM0 + number),
            mem_vsib32y | mem_vsib64y => Some(Register::YMM0 + number),
            mem_vsib32z | mem_vsib64z => Some(Register::ZMM0 + number),
            r8_or_mem | r16_or_mem | r32_or_mem | r64_or_mem | mm_or_mem | xmm_or_mem
            | ymm_or_mem | zmm_or_mem | k_or_mem => self.in_memory.then_some(Register::None),
            _ => Option::None,
        }
    }
}

fn register(kind: OpCodeOperandKind, number: u32) -> Option<Register> {
    use OpCodeOperandKind::*;
    Some(match kind {
        // The four high bytes lie between bl and spl.
        r8_or_mem | r8_reg | r8_opcode => Register::AL + number + if number < 4 { 0 } else { 4 },
        r16_or_mem | r16_reg | r16_rm | r16_opcode => Register::AX + number,
        r32_or_mem | r32_reg | r32_rm | r32_opcode | r32_vvvv => Register::EAX + number,
        r64_or_mem | r64_reg | r64_rm | r64_opcode | r64_vvvv => Register::RAX + number,
        xmm_or_mem | xmm_reg | xmm_rm | xmm_vvvv | xmm_is4 | xmm_is5 => Register::XMM0 + number,
        ymm_or_mem | ymm_reg | ymm_rm | ymm_vvvv | ymm_is4 | ymm_is5 => Register::YMM0 + number,
        zmm_or_mem | zmm_reg | zmm_rm | zmm_vvvv => Register::ZMM0 + number,
        k_or_mem | k_reg | k_rm | k_vvvv => Register::K0 + number % 8,
        mm_or_mem | mm_reg | mm_rm => Register::MM0 + number % 8,
        tmm_reg | tmm_rm | tmm_vvvv => Register::TMM0 + number % 8,
        sti_opcode => Register::ST0 + number % 8,
        al => Register::AL,
        cl => Register::CL,
        ax => Register::AX,
        eax => Register::EAX,
        rax => Register::RAX,
        st0 => Register::ST0,
        _ => return Option::None,
    })
}

fn other_operand(kind: OpCodeOperandKind, operand: u32, code: Code) -> Option<OpKind> {
    use OpCodeOperandKind::*;
    Some(match kind {
        imm8 if operand > 0 && matches!(code.op_code().op_kind(operand - 1), imm8 | imm16) => {
            OpKind::Immediate8_2nd
        }
        imm8 | imm8_const_1 | imm4_m2z => OpKind::Immediate8,
        imm8sex16 => OpKind::Immediate8to16,
        imm8sex32 => OpKind::Immediate8to32,
        imm8sex64 => OpKind::Immediate8to64,
        imm16 => OpKind::Immediate16,
        imm32 => OpKind::Immediate32,
        imm32sex64 => OpKind::Immediate32to64,
        br64_1 | br64_4 | xbegin_4 => OpKind::NearBranch64,
        seg_rSI => OpKind::MemorySegRSI,
        es_rDI => OpKind::MemoryESRDI,
        seg_rDI => OpKind::MemorySegRDI,
        _ => return Option::None,
    })
}
