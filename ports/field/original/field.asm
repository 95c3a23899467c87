; field.exe: a STAND-IN. No bytes of this game are public; this is written from a description of it.
;
; From the description: the addresses of the three routines, of the four instructions that move an
; actor and of the flag grid; the use of 0x58D7CE; the tile fields at +0xE8 and +0xEA; which tables
; each routine reads; that walking never calls the RNG.
;
; Chosen here:
; - Both routines are cdecl. Directions are 0 down, 1 up, 2 left, 3 right.
; - Tiles are unsigned 16-bit numbers that wrap. Only a ghost can walk off the map; an actor at
;   65535 walks on to it at 0.
; - A footprint is a rectangle of at least one tile, to the right of and below the actor's tile.
; - The grid is up to 64 by 64 words, row after row. Bit d of a cell bars entry in direction d.
; - The helper answers 0 free, 1 map edge, 2 wall, 3 actor, testing in that order.
; - There are 8 actor slots, which may be null. Ghosts neither block nor are blocked.
; - Bit d of the input mask asks for direction d; the lowest wins. A blocked actor still turns.
; - The trail is a ring of 16. The leader adds the tile that it leaves.
; - Every other offset and address, and the RNG's formula.

%include "pe32.inc"

ACTOR_X         equ 0xE8                ; word
ACTOR_Y         equ 0xEA                ; word
ACTOR_WIDTH     equ 0xEC                ; bytes from here on
ACTOR_HEIGHT    equ 0xED
ACTOR_FACING    equ 0xEE
ACTOR_FLAGS     equ 0xEF

GHOST           equ 1
LEADER          equ 2

map_width       equ 0x58D7CC            ; word
map_height      equ 0x58D7CE            ; word
flag_grid       equ 0x58D7D0
active_count    equ 0x590000            ; dword
active_slots    equ 0x590004            ; 8 bytes
actor_table     equ 0x59000C            ; 8 pointers
trail_x         equ 0x590100            ; 16 words
trail_y         equ 0x590120            ; 16 words
trail_direction equ 0x590140            ; 16 bytes
trail_cursor    equ 0x590150            ; dword
input_mask      equ 0x590200            ; dword
random_seed     equ 0x590300            ; dword

pe_section .text, PE_CODE, 0x440000

; int random(void)
pe_at 0x427730
        imul    eax, [random_seed], 214013
        add     eax, 2531011
        mov     [random_seed], eax
        shr     eax, 16
        and     eax, 0x7FFF
        ret

; BOOL step(Actor *actor): true if the actor moved.
pe_at 0x43022D
step:
        push    ebx
        push    esi
        mov     esi, [esp+12]
        xor     ebx, ebx                ; the direction
        mov     eax, [input_mask]
.next_key:
        shr     eax, 1
        jc      .turn
        inc     ebx
        cmp     ebx, 4
        jne     .next_key
.stay:
        xor     eax, eax
        pop     esi
        pop     ebx
        ret
.turn:
        mov     [esi+ACTOR_FACING], bl
        test    byte [esi+ACTOR_FLAGS], GHOST
        jnz     .free
        push    ebx
        push    esi
        call    collision
        add     esp, 8
        test    eax, eax
        jnz     .stay
.free:
        test    byte [esi+ACTOR_FLAGS], LEADER
        jz      .move
        mov     ecx, [trail_cursor]
        inc     ecx
        and     ecx, 15
        mov     [trail_cursor], ecx
        mov     ax, [esi+ACTOR_X]
        mov     [trail_x+ecx*2], ax
        mov     ax, [esi+ACTOR_Y]
        mov     [trail_y+ecx*2], ax
        mov     [trail_direction+ecx], bl
.move:
        cmp     ebx, 1
        jb      .down
        je      .up
        cmp     ebx, 2
        je      .left
        jmp     .right
pe_at 0x430B5B
.down:
        inc     word [esi+ACTOR_Y]
        jmp     .moved
pe_at 0x430B74
.up:
        dec     word [esi+ACTOR_Y]
        jmp     .moved
pe_at 0x430B8D
.left:
        dec     word [esi+ACTOR_X]
        jmp     .moved
pe_at 0x430BA6
.right:
        inc     word [esi+ACTOR_X]
.moved:
        mov     eax, 1
        pop     esi
        pop     ebx
        ret

; int collision(Actor *actor, int direction)
%define actor           ebp+8
%define direction       ebp+12
%define new_left        ebp-16          ; the footprint after the step; right and bottom lie
%define new_right       ebp-20          ; just outside it
%define new_top         ebp-24
%define new_bottom      ebp-28
pe_at 0x4319F8
collision:
        push    ebp
        mov     ebp, esp
        push    ebx
        push    esi
        push    edi
        mov     esi, [actor]
        mov     ecx, [direction]

        movzx   ebx, word [esi+ACTOR_X]
        add     bx, [step_x+ecx*2]
        push    ebx
        movzx   eax, byte [esi+ACTOR_WIDTH]
        add     eax, ebx
        push    eax
        movzx   edi, word [map_width]
        cmp     eax, edi
        ja      .edge

        movzx   eax, word [esi+ACTOR_Y]
        add     ax, [step_y+ecx*2]
        push    eax
        movzx   edx, byte [esi+ACTOR_HEIGHT]
        add     edx, eax
        push    edx
        movzx   ebx, word [map_height]
        cmp     edx, ebx
        ja      .edge

        ; Walk the row or column that the footprint enters: EAX the cell, EDX the count, EDI the
        ; stride in cells.
        test    ecx, ecx
        jnz     .row_known
        lea     eax, [edx-1]
.row_known:
        imul    eax, edi
        cmp     ecx, 2
        jb      .across
        movzx   edx, byte [esi+ACTOR_HEIGHT]
        ja      .rightwards
        movzx   ebx, word [esi+ACTOR_X]
        add     eax, ebx
        jmp     .cell_to_the_left
.rightwards:
        add     eax, [new_right]
.cell_to_the_left:
        lea     eax, [flag_grid-2+eax*2]
        jmp     .scan
.across:
        add     eax, [new_left]
        lea     eax, [flag_grid+eax*2]
        movzx   edx, byte [esi+ACTOR_WIDTH]
        mov     edi, 1
.scan:
        mov     ebx, 1
        shl     ebx, cl
.next_cell:
        test    [eax], bx
        jnz     .wall
        lea     eax, [eax+edi*2]
        dec     edx
        jnz     .next_cell

        mov     ecx, [active_count]
.next_actor:
        dec     ecx
        js      .free
        movzx   eax, byte [active_slots+ecx]
        mov     edi, [actor_table+eax*4]
        test    edi, edi
        jz      .next_actor
        cmp     edi, esi
        je      .next_actor
        test    byte [edi+ACTOR_FLAGS], GHOST
        jnz     .next_actor
        movzx   eax, word [edi+ACTOR_X]
        cmp     eax, [new_right]
        jae     .next_actor
        movzx   edx, byte [edi+ACTOR_WIDTH]
        add     eax, edx
        cmp     eax, [new_left]
        jbe     .next_actor
        movzx   eax, word [edi+ACTOR_Y]
        cmp     eax, [new_bottom]
        jae     .next_actor
        movzx   edx, byte [edi+ACTOR_HEIGHT]
        add     eax, edx
        cmp     eax, [new_top]
        jbe     .next_actor
        mov     eax, 3
        jmp     .done
.free:
        xor     eax, eax
        jmp     .done
.wall:
        mov     eax, 2
        jmp     .done
.edge:
        mov     eax, 1
.done:
        lea     esp, [ebp-12]
        pop     edi
        pop     esi
        pop     ebx
        pop     ebp
        ret

pe_section .rdata, PE_CONSTANTS, 0x58D000
step_x: dw 0, 0, -1, 1
step_y: dw 1, -1, 0, 0

pe_section .data, PE_DATA, 0x591000
pe_at random_seed
        dd 1

pe_end
