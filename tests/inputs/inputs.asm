; inputs.exe: functions whose branches random input does not reach. All are cdecl.

%include "pe32.inc"

pe_section .text, PE_CODE, 0x402000

; int zero(...)
pe_at 0x401000
        xor     eax, eax
        ret

; int count_up(int count, int start)
pe_at 0x401020
count_up:
        mov     eax, [esp+8]
        mov     ecx, [esp+4]
        jmp     .test
.turn:  inc     eax
        dec     ecx
.test:  test    ecx, ecx
        jg      .turn
        ret

; int locks(unsigned a, unsigned b, short c, float d): how many locks open, one after another.
pe_at 0x401080
locks:
        xor     eax, eax
        imul    ecx, [esp+4], 1103515245
        xor     ecx, 0x5A5A1234
        cmp     ecx, 0x13572468         ; wraps, and is not linear
        jne     .done
        inc     eax
        mov     ecx, [esp+8]
        shr     ecx, 3
        sub     ecx, [esp+4]
        and     ecx, 0x00FFFFF0
        cmp     ecx, 0x00ABCDE0         ; depends on the first input too
        jne     .done
        inc     eax
        movsx   ecx, word [esp+12]
        imul    ecx, ecx
        sub     ecx, 12345 * 12345      ; not linear
        jnz     .done
        inc     eax
        fld     dword [esp+16]
        fadd    st0, st0
        fadd    dword [offset]
        fcomp   dword [target]
        mov     edx, eax
        fnstsw  ax
        test    ah, 0x44
        mov     eax, edx
        jp      .done
        inc     eax
.done:  ret

; int is_archive(const unsigned char *bytes, unsigned size)
pe_at 0x401140
is_archive:
        xor     eax, eax
        mov     edx, [esp+4]
        imul    ecx, [esp+8], 3
        cmp     ecx, 3 * 777
        jne     .done
        cmp     dword [edx], 'PACK'
        jne     .done
        movzx   ecx, byte [edx+700]
        add     cl, [edx+701]
        cmp     cl, 0x9B
        jne     .done
        inc     eax
.done:  ret

; int load(unsigned address)
pe_at 0x4011C0
        mov     eax, [esp+4]
        mov     eax, [eax]
        xor     eax, eax
        ret

pe_section .rdata, PE_CONSTANTS, 0x403000
offset: dd 17.25
target: dd 98765.5

pe_end
