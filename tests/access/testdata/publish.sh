# Lays out, as static files, one package for each tool. Each holds the file "text".
echo published-content >text

cat >Get.java <<'JAVA'
public class Get {
    public static void main(String[] args) throws Exception {
        java.net.URI.create("https://example.com/text").toURL().openStream().transferTo(System.out);
    }
}
JAVA
(javac -J-XX:TieredStopAtLevel=1 Get.java && keytool -importcert -noprompt -file ca.crt -storetype jks -keystore trust.jks -storepass unused) &
java_files=$!

git init -q source && cp text source && git -C source add text && git -C source commit -qm text
git clone -q --bare source repo.git && git -C repo.git update-server-info

python3 - <<'PYTHON'
import hashlib, io, json, os, tarfile, zipfile

def write(path, text):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w") as file:
        file.write(text)

def pack(path, files):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if path.endswith((".zip", ".whl")):
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        return
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))

text = open("text").read()

write("go/example.com/lib/@v/v1.0.0.info", '{"Version": "v1.0.0"}')
write("go/example.com/lib/@v/v1.0.0.mod", "module example.com/lib\n")
pack("go/example.com/lib/@v/v1.0.0.zip", {"example.com/lib@v1.0.0/text": text})

package = {"name": "lib", "version": "1.0.0", "dist": {"tarball": "https://example.com/npm/lib.tgz"}}
write("npm/lib", json.dumps({"name": "lib", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": package}}))
pack("npm/lib.tgz", {"package/package.json": json.dumps(package), "package/text": text})

pack("simple/lib/lib-1.0-py3-none-any.whl", {
    "text": text,
    "lib-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: lib\nVersion: 1.0\n",
    "lib-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "lib-1.0.dist-info/RECORD": "",
})

pack("cargo/lib.crate", {"lib-1.0.0/Cargo.toml": '[package]\nname = "lib"\nversion = "1.0.0"\n', "lib-1.0.0/src/lib.rs": "// " + text})
checksum = hashlib.sha256(open("cargo/lib.crate", "rb").read()).hexdigest()
write("cargo/config.json", '{"dl": "https://example.com/cargo/{crate}.crate"}')
write("cargo/3/l/lib", json.dumps({"name": "lib", "vers": "1.0.0", "deps": [], "cksum": checksum, "features": {}, "yanked": False}))
PYTHON
wait $java_files
