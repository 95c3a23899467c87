; ddsystem.exe: a STAND-IN. No bytes of this engine are public; this is written from descriptions
; of its compressed streams and its scripts.
;
; From the descriptions: the token forms; that the decoder checks no bounds; the script header, the
; key, and that a wrong length leaves a script alone.
;
; Chosen here:
; - Both addresses, and that both routines are cdecl, with the arguments and results given below.
; - The decoder stops once the output is full, and its lengths wrap at 32 bits.
; - The decryptor itself tests the signature, and leaves anything shorter than a header alone.

%include "pe32.inc"

pe_section .text, PE_CODE, 0x402000

; DWORD decompress(BYTE *plain, DWORD plain_size, const BYTE *packed): the packed bytes used.
pe_at 0x401000
decompress:
        push    ebx
        push    esi
        push    edi
        mov     edi, [esp+16]
        mov     ebx, [esp+20]
        add     ebx, edi                ; the end of the output
        mov     esi, [esp+24]
.token:
        cmp     edi, ebx
        jae     .done
        movzx   ecx, byte [esi]
        inc     esi
        cmp     cl, 0x20
        jae     .match

        cmp     cl, 0x1D
        jb      .literal_short
        je      .literal_byte
        cmp     cl, 0x1E
        je      .literal_word
        lodsd
        bswap   eax
        mov     ecx, eax
        jmp     .literal
.literal_word:
        mov     ch, [esi]
        mov     cl, [esi+1]
        add     esi, 2
        add     ecx, 286
        jmp     .literal
.literal_byte:
        mov     cl, [esi]
        inc     esi
        add     ecx, 29
.literal_short:
        inc     ecx
.literal:
        rep     movsb
        jmp     .token

        ; Each form leaves the length less 3 in ECX and the distance less 1 in EDX.
.match:
        cmp     cl, 0x40
        jae     .match_byte
        mov     edx, ecx
        shr     edx, 2
        and     edx, 7
        and     ecx, 3
        jmp     .copy
.match_byte:
        movzx   edx, byte [esi]
        inc     esi
        cmp     cl, 0x60
        jae     .match_far
        sub     ecx, 0x40 - 4
        jmp     .copy
.match_far:
        mov     dh, cl
        and     dh, 0x1F
        test    cl, cl
        jns     .match_long
        shr     ecx, 5
        and     ecx, 3
        jmp     .copy
.match_long:
        mov     cl, [esi]
        inc     esi
        cmp     cl, 0xFE
        je      .match_word
        ja      .match_dword
        add     ecx, 4
        jmp     .copy
.match_word:
        mov     ch, [esi]
        mov     cl, [esi+1]
        add     esi, 2
        add     ecx, 258
        jmp     .copy
.match_dword:
        lodsd
        bswap   eax
        mov     ecx, eax
.copy:
        add     ecx, 3
        push    esi
        lea     esi, [edi-1]
        sub     esi, edx
        rep     movsb
        pop     esi
        jmp     .token

.done:
        mov     eax, esi
        sub     eax, [esp+24]
        pop     edi
        pop     esi
        pop     ebx
        ret

; BOOL decrypt(BYTE *script, DWORD size): true if it was a script of that size.
pe_at 0x401200
decrypt:
        mov     edx, [esp+4]
        mov     ecx, [esp+8]
        cmp     ecx, 16
        jb      .refuse
        cmp     dword [edx], "DDSx"
        je      .signed
        cmp     dword [edx], "DDWu"
        jne     .refuse
.signed:
        cmp     dword [edx+4], "HXB"
        jne     .refuse
        mov     eax, [edx+8]
        bswap   eax
        shr     eax, 8
        cmp     eax, ecx
        jne     .refuse

        shl     eax, 5
        xor     eax, 0xA5
        add     ecx, 0x6F349
        imul    eax, ecx
        xor     eax, 0x34A9B129
        mov     ecx, 16
.next:
        cmp     ecx, [esp+8]
        je      .finished
        xor     [edx+ecx], al
        ror     eax, 8
        inc     ecx
        jmp     .next
.finished:
        mov     eax, 1
        ret
.refuse:
        xor     eax, eax
        ret

pe_end
