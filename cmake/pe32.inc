; Makes a PE32 file out of `nasm -f bin`, with code and data at chosen addresses:
;
;   %include "pe32.inc"
;   pe_section .text, PE_CODE, 0x433000   ; from the end of the previous section up to there
;   pe_at 0x4319F8
;           ret
;   pe_end
;
; Code that is not given is int3; data that is not given is zero. A source with imports defines
; PE_IMPORTS as the label of its import descriptors before `pe_end`.

bits 32

PE_BASE         equ 0x400000
PE_PAGE         equ 0x1000
PE_FILE_BLOCK   equ 0x200

PE_CODE         equ 0x60000020          ; read, execute
PE_CONSTANTS    equ 0x40000040          ; read
PE_DATA         equ 0xC0000040          ; read, write

%define pe_rva(label) ((label) - PE_BASE)

%assign pe_count 0
%assign pe_limit PE_BASE + PE_PAGE

section pe_headers start=0
section pe_section_table follows=pe_headers align=1

; Pads the open section: code to its end, data to a whole block of the file.
%macro pe_close_section 0
  %if pe_count > 0
    %if pe_flags == PE_CODE
        pe_at pe_limit
    %endif
        align PE_FILE_BLOCK, db 0
    pe_file_size_%[pe_count] equ $ - $$
        ; Fails to assemble if the content runs past the section's end.
        times -(pe_start + $ - $$ > pe_limit) db 0
  %endif
%endmacro

; pe_section NAME, FLAGS, END
%macro pe_section 3
        pe_close_section
  %if pe_count == 0
    pe_file_offset_1 equ PE_PAGE
    %assign pe_count 1
    %xdefine pe_place start=PE_PAGE
  %else
    %assign pe_previous pe_count
    %assign pe_count pe_count + 1
    pe_file_offset_%[pe_count] equ pe_file_offset_%[pe_previous] + pe_file_size_%[pe_previous]
    %xdefine pe_place follows=pe_content_%[pe_previous]
  %endif
  %assign pe_flags %2
  %assign pe_start pe_limit
  %assign pe_limit %3

section pe_section_table
        db %str(%1)
        times 8 - %strlen(%str(%1)) db 0
        dd pe_limit - pe_start, pe_rva(pe_start)
        dd pe_file_size_%[pe_count], pe_file_offset_%[pe_count]
        dd 0, 0, 0                      ; no relocations or line numbers
        dd pe_flags

section pe_content_%[pe_count] pe_place vstart=pe_start align=PE_FILE_BLOCK
%endmacro

; pe_at ADDRESS: what follows lies there. Fails to assemble if the address has been passed.
%macro pe_at 1
        times (%1) - pe_start - ($ - $$) db (pe_flags == PE_CODE) * 0xCC
%endmacro

%macro pe_end 0
        pe_close_section

section pe_headers
        db "MZ"
        times 0x3C - ($ - $$) db 0
        dd 0x40                         ; where the next header is
        db "PE", 0, 0
        dw 0x14C, pe_count              ; i386
        dd 0, 0, 0                      ; no time stamp or symbols
        dw 0xE0                         ; size of the optional header
        dw 0x103                        ; a 32-bit program without relocations

        dw 0x10B, 0                     ; PE32, no linker version
        dd 0, 0, 0                      ; total sizes, which loaders ignore
        dd PE_PAGE                      ; the entry point: unknown, so a trap
        dd PE_PAGE, 0                   ; bases of code and data
        dd PE_BASE, PE_PAGE, PE_FILE_BLOCK
        dw 4, 0, 0, 0, 4, 0             ; versions of the system, image and subsystem
        dd 0
        dd pe_rva(pe_limit), PE_PAGE    ; sizes of the image and its headers
        dd 0                            ; no checksum
        dw 2, 0                         ; a GUI program
        dd 0x100000, PE_PAGE            ; stack
        dd 0x100000, PE_PAGE            ; heap
        dd 0, 16                        ; no loader flags, 16 directories
        dd 0, 0                         ; exports
  %ifdef PE_IMPORTS
        dd pe_rva(PE_IMPORTS), %[PE_IMPORTS].end - PE_IMPORTS
  %else
        dd 0, 0
  %endif
        times 14 dd 0, 0
%endmacro
