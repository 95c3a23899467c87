; gallery.exe: one small function for each kind of mistake in docs/gallery.md. All are cdecl.

%include "pe32.inc"

seed            equ 0x403000            ; dword

pe_section .text, PE_CODE, 0x402000

; int tile_of(int position)
pe_at 0x401000
        mov     eax, [esp+4]
        sar     eax, 10
        ret

; int column_of(const Guest *guest)
pe_at 0x401040
        mov     ecx, [esp+4]
        movzx   eax, word [ecx+2]
        shr     eax, 5
        ret

; int turn(int direction, int turns)
pe_at 0x401080
        mov     eax, [esp+4]
        add     eax, [esp+8]
        and     eax, 3
        ret

; int roll(int sides)
pe_at 0x4010C0
        mov     ecx, [esp+4]
        xor     eax, eax
        test    ecx, ecx
        jle     .done
        imul    eax, [seed], 0x015A4E35
        inc     eax
        mov     [seed], eax
        cdq
        xor     eax, edx
        sub     eax, edx
        sar     eax, 16
        cdq
        idiv    ecx
        mov     eax, edx
.done:  ret

; int snap(float position)
pe_at 0x401100
        fld     dword [esp+4]
        fistp   dword [esp+4]
        mov     eax, [esp+4]
        ret

; int blocks_across(float scale, unsigned short width): rounds up.
pe_at 0x401140
        sub     esp, 8
        movzx   eax, word [esp+16]
        mov     [esp], eax
        fld     dword [esp+12]
        fimul   dword [esp]
        fmul    dword [sixteenth]
        fnstcw  [esp+4]
        movzx   eax, word [esp+4]
        and     ah, 0xF3
        or      ah, 0x08
        mov     [esp+6], ax
        fldcw   [esp+6]
        fistp   dword [esp]
        fldcw   [esp+4]
        mov     eax, [esp]
        add     esp, 8
        ret

; float radians(float degrees)
pe_at 0x4011C0
        fld     dword [esp+4]
        fmul    qword [pi]
        fdiv    dword [half_turn]
        ret

; int damage(int base, int weapon): the bonus is set for two weapons only.
pe_at 0x401200
damage:
        sub     esp, 4
        cmp     dword [esp+12], 1
        jne     .not_sword
        mov     dword [esp], 10
.not_sword:
        cmp     dword [esp+12], 2
        jne     .sum
        mov     dword [esp], 25
.sum:   mov     eax, [esp]
        add     eax, [esp+8]
        add     esp, 4
        ret

; void scatter(void): spawn(random(), random()), with the last argument worked out first.
pe_at 0x401240
        call    random
        movzx   eax, al
        push    eax
        call    random
        movzx   eax, al
        push    eax
        call    spawn
        add     esp, 8
        ret

; int add_score(int score, int points, int lives)
pe_at 0x401280
add_score:
        push    esi
        imul    esi, [esp+12], 10
        add     esi, [esp+8]
        cmp     esi, 1000000
        jne     .done
        cmp     dword [esp+16], 9
        jne     .done
        push    7
        call    play_sound
        add     esp, 4
.done:  mov     eax, esi
        pop     esi
        ret

; void pan_to(short balance)
pe_at 0x4012C0
        movsx   eax, word [esp+4]
        push    eax
        call    set_pan
        add     esp, 4
        ret

; The callees are stubbed, so they need no code.
random          equ 0x401800
spawn           equ 0x401810
play_sound      equ 0x401820
set_pan         equ 0x401830

pe_section .rdata, PE_CONSTANTS, 0x403000
pi:             dq 3.141592653589793
sixteenth:      dd 0.0625
half_turn:      dd 180.0

pe_section .data, PE_DATA, 0x404000
        dd      0

pe_end
