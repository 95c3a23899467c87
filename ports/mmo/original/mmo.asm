; mmo.exe: the published instructions at their real addresses. All other code is unknown, and traps.
; The section bounds are chosen to hold the addresses that the listing uses.

%include "pe32.inc"

; listed ADDRESS, BYTE...
%macro listed 2+
        pe_at %1
        db %2
%endmacro

pe_section .text, PE_CODE, 0x4BE000
%include "listing.inc"

pe_section .rdata, PE_CONSTANTS, 0x4EF000
; Called at 0x482407 with what looks like an assertion's file and line. Its name is not known.
import_slots:
        dd pe_rva(function_name), 0

pe_section .data, PE_DATA, 0x4F0000
; The post does not give the table's values. These are round(4096 sin(i pi / 128)).
pe_at 0x4EF660
        dd    0,  101,  201,  301,  401,  501,  601,  700,  799,  897,  995, 1092, 1189
        dd 1285, 1380, 1474, 1567, 1660, 1751, 1842, 1931, 2019, 2106, 2191, 2276, 2359
        dd 2440, 2520, 2598, 2675, 2751, 2824, 2896, 2967, 3035, 3102, 3166, 3229, 3290
        dd 3349, 3406, 3461, 3513, 3564, 3612, 3659, 3703, 3745, 3784, 3822, 3857, 3889
        dd 3920, 3948, 3973, 3996, 4017, 4036, 4052, 4065, 4076, 4085, 4091, 4095, 4096

pe_section .idata, PE_CONSTANTS, 0x4F1000
%define PE_IMPORTS imports
imports:
        dd pe_rva(import_names), 0, 0, pe_rva(library_name), pe_rva(import_slots)
        dd 0, 0, 0, 0, 0
.end:
import_names:
        dd pe_rva(function_name), 0
function_name:
        db 0, 0, "unknown_import_4BE000", 0
library_name:
        db "unknown.dll", 0

pe_end
