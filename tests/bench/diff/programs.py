"""Builds the programs of the `diff` benchmark for 32-bit Windows, from Debian's source packages."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

MINGW = "i686-w64-mingw32-"
# Both compilers round floats as SSE does, so that their builds can be equal bit for bit.
FLAGS = ["-w", "-msse2", "-mfpmath=sse", "-D__USE_MINGW_ANSI_STDIO=0", "-DNDEBUG"]
GAME_HEADERS = {
    "config.h": '#define PACKAGE_NAME "game"\n#define PACKAGE_STRING "game"\n'
    '#define PACKAGE_TARNAME "game"\n#define PROGRAM_PREFIX ""\n',
    "SDL.h": "typedef union SDL_Event SDL_Event;\n",
    "SDL_endian.h": "#define SDL_SwapLE16(x) (x)\n#define SDL_SwapLE32(x) (x)\n"
    "#define SDL_BYTEORDER 1\n#define SDL_BIG_ENDIAN 2\n",
}


@dataclass(frozen=True)
class Program:
    name: str
    package: str
    sources: tuple[str, ...]
    includes: tuple[str, ...]
    original: str  # A compiler and its level.
    rebuilt: str
    tuned: bool
    skipped: tuple[str, ...] = ()


def game(name, original, rebuilt, tuned):
    sources = (f"src/{name}/*.c", "src/tables.c", "src/m_fixed.c", "src/m_bbox.c")
    return Program(name, "chocolate-doom", sources, ("src", "textscreen"), original, rebuilt, tuned)


PROGRAMS = [
    Program("lua", "lua5.1", ("src/l*.c",), (), "gcc -O2", "clang -O0", True, ("lua.c", "luac.c")),
    game("doom", "gcc -O1", "clang -O2", True),
    Program("tinyxml2", "tinyxml2", ("tinyxml2.cpp",), (), "clang -O1", "gcc -O0", True),
    Program("zlib", "zlib", ("*.c",), (), "gcc -O2", "clang -O1", False),
    game("hexen", "clang -O1", "gcc -O0", False),
    Program("box2d", "box2d", ("src/*/*.cpp",), ("include", "src"), "gcc -O1", "clang -O2", False),
]


def output(*words, **options):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


class Build:
    """One program, built by one compiler into `folder`."""

    def __init__(self, work: Path, program: Program, compiler: str):
        self.program, self.compiler = program, compiler.split()
        self.folder = work / f"{program.name}-{'_'.join(self.compiler)}"
        self.dll = self.folder / f"{program.name}.dll"
        if not any(work.glob(f"{program.package}-*[0-9]*.*/")):
            output("apt-get", "source", program.package, cwd=work)
        self.root = next(work.glob(f"{program.package}-[0-9]*/"))
        self.sources = [
            path
            for pattern in program.sources
            for path in sorted(self.root.glob(pattern))
            if path.name not in program.skipped
        ]
        self.objects = [self.folder / f"{source.stem}.o" for source in self.sources]

    def compile(self, source: Path, target: Path, folder: Path | None = None, mode="-c"):
        """`folder` is where the file's own headers are, if it is a changed copy."""
        tool, level = self.compiler
        command = [MINGW + "gcc"]
        if tool == "clang":
            command = ["clang", "--no-default-config", "--target=i686-w64-mingw32", "--sysroot=/usr"]
            library = Path(output(MINGW + "gcc", "-print-libgcc-file-name").strip()).parent
            if source.suffix == ".cpp":
                command += [f"-I{library}/include/c++", f"-I{library}/include/c++/{MINGW[:-1]}"]
        standard = "-std=gnu99" if source.suffix == ".c" else "-std=gnu++14"
        folders = [self.folder, folder or source.parent]
        folders += [self.root / name for name in self.program.includes]
        output(*command, level, standard, *FLAGS, *(f"-I{f}" for f in folders), mode, source, "-o", target)

    def link(self, objects, dll: Path):
        libraries = [self.folder / "engine.a", "-Wl,--exclude-all-symbols"]
        output(MINGW + "g++", "-shared", "-o", dll, *objects, *self.folder.glob("engine.s"), *libraries)

    def functions(self):
        """The symbols of the program's own code, without the libraries that are linked in."""
        rows = (line.split() for line in output(MINGW + "nm", *self.objects).splitlines())
        return {row[2] for row in rows if len(row) == 3 and row[1] in "tT"}

    def stand_in_for_engine(self):
        """The games are built without their engine: its functions become imports."""
        calls, variables = set(), set()
        if self.program.package == "chocolate-doom":
            link = [MINGW + "gcc", "-shared", "-o", self.dll, *self.objects]
            errors = subprocess.run(link, stderr=subprocess.PIPE, text=True).stderr
            missing = {part.split("'")[0] for part in errors.split("undefined reference to `")[1:]}
            calls = {name for name in missing if name.split("_")[0].isupper() and "_" in name}
            calls -= {"I_VideoBuffer"}
            relocations = output(MINGW + "objdump", "-r", *self.objects).splitlines()
            calls |= missing & {row.split()[-1][1:] for row in relocations if " DISP32 " in row}
            variables = missing - calls
            text = "".join(f".comm _{name}, 1024\n" for name in sorted(variables))
            (self.folder / "engine.s").write_text(text)
        (self.folder / "engine.def").write_text("\n".join(["LIBRARY engine", "EXPORTS", *sorted(calls)]))
        output(MINGW + "dlltool", "-d", "engine.def", "-l", "engine.a", cwd=self.folder)

    def make(self):
        if self.dll.exists():
            return self
        self.folder.mkdir(exist_ok=True)
        for name, text in GAME_HEADERS.items():
            (self.folder / name).write_text(text)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(self.compile, self.sources, self.objects))
        self.stand_in_for_engine()
        self.link(self.objects, self.dll)
        return self
