"""Shell commands that keep Debian's own programs busy for a moment. Each reads the file `words`."""
import random
from pathlib import Path

PROGRAMS = {
    "bash": "bash -c 'f() { x=${1//a/b}; }; while read -r line; do f \"$line\"; done' < words",
    "bzip2": "bzip2 < words | bzip2 -d",
    "clang": "clang++ -O2 -S -o - -x c++ -include map /dev/null",
    "cmake": "cmake --help-full; cmake -E sha256sum words",
    "g++": "g++ -O2 -S -o - -x c++ -include map /dev/null",
    "gdb": "gdb -nx -batch -ex 'info functions a' -ex 'python print(sum(range(9999)))' /bin/bash",
    "git": "rev words > other; git diff --no-index --word-diff words other | "
           "git hash-object --stdin",
    "gofmt": "gofmt -l $(go env GOROOT)/src/go/types/*.go",
    "gpg": "gpg --homedir . --no-autostart --print-mds words words words words",
    "grep": "LC_ALL=C.UTF-8 grep -E '(a.*b).*\\1' words; grep -P '(\\w+)c.*\\1x' words",
    "gzip": "gzip -9 < words | gzip -d",
    "jq": "jq -R 'split(\" \") | sort | map(ascii_upcase)' words",
    "ld.lld": "ld.lld -r --whole-archive $(g++ -print-file-name=libstdc++.a) -o all.o",
    "luajit": "luajit -joff -e 'for l in io.lines(\"words\") do pcall(error, l); "
              "coroutine.wrap(function() l:gsub(\"%a+\", string.upper) end)() end'",
    "mawk": "mawk '{ for (i = 1; i <= NF; i++) n[$i]++; gsub(/a+/, \"b\") }' words words words",
    "mold": "echo 'int main() {}' | gcc -x c - -static -fuse-ld=mold -Wl,--no-fork",
    "node": "node --jitless -e 'fs.readFileSync(\"words\", \"utf8\").split(/\\s/).sort()'",
    "objdump": "objdump -d /bin/dash /bin/ls",
    "openssl": "for kind in sha1 sha256 sha512 sha3-256; do openssl dgst -$kind words words; done; "
               "openssl genrsa 2048; openssl enc -chacha20 -pbkdf2 -k key -in words",
    "perl": "perl -ne '$n{$_}++ for sort { $b cmp $a } split; eval { die }; s/(a+)/\\U$1/g' words",
    "php": "php -r '$w = preg_split(\"/\\s/\", file_get_contents(\"words\")); "
           "usort($w, fn($a, $b) => strcmp($a, $b)); echo md5(json_encode($w));'",
    "python3": "python3 -c 'import decimal, json, re; words = re.findall(r\"\\w+\", "
               "open(\"words\").read()); json.dumps(sorted(words, key=lambda w: w[::-1]))'",
    "sed": "sed -E 's/([a-f]+) ([g-z]+)/\\2 \\1/g' words",
    "sort": "LC_ALL=C.UTF-8 sort -k2 --parallel=2 words words words words",
    "sqlite3": "sqlite3 :memory: 'create table t(x)' '.import words t' 'create index i on t(x)' "
               "'select count(*) from t group by substr(x, 3, 4)'",
    "xz": "xz -T2 -2 < words | xz -d",
    "zstd": "zstd -12 < words | zstd -d",
}


def prepare(name: str, folder: Path) -> list[str]:
    """Returns the command that runs it."""
    generator = random.Random(1)
    words = ["".join(generator.choices("abcdefghijklmnopqrstuvwxyz", k=2 + i % 8))
             for i in range(5000)]
    lines = (" ".join(generator.choices(words, k=8)) + "\n" for _ in range(20000))
    (folder / "words").write_text("".join(lines))
    return ["sh", "-c", f"({PROGRAMS[name]}) > /dev/null"]
