import datetime
import io
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import c2pa
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from PIL import ExifTags, Image
from PIL.PngImagePlugin import PngInfo

import reportgen
from reportgen.suites.gallery.credentials import CredentialsReader
from reportgen.suites.gallery.metadata import read_metadata

IPTC = "http://cv.iptc.org/newscodes/digitalsourcetype/"
SETTINGS = "a secret duck\nNegative prompt: blur\nSteps: 15, Sampler: Euler, CFG scale: 5, Seed: 1"


@pytest.fixture
def server(monkeypatch):
    """A loopback server of the test's own, and the paths that it was asked for."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{listening.server_port}", asked
        listening.shutdown()


def certificate(name, key, issuer_key, is_authority, ocsp=None):
    def named(common):
        parts = {x509.NameOID.COMMON_NAME: common, x509.NameOID.ORGANIZATION_NAME: "Test lab"}
        return x509.Name([x509.NameAttribute(*part) for part in parts.items()])

    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(
        named("root"), named(name), key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    extensions = [
        x509.BasicConstraints(is_authority, None),
        x509.KeyUsage(True, False, False, False, False, is_authority, is_authority, False, False),
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()),
    ]
    if not is_authority:
        extensions.append(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.EMAIL_PROTECTION]))
    if ocsp:
        access = x509.AccessDescription(x509.OID_OCSP, x509.UniformResourceIdentifier(ocsp))
        extensions.append(x509.AuthorityInformationAccess([access]))
    for extension in extensions:
        builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints | x509.KeyUsage))
    return builder.sign(issuer_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def sign(path, source_type="digitalCapture", ocsp=None, remote=None, parameters=None):
    """Sign a JPEG in place under a new authority, whose certificate is saved as anchors.pem."""
    root_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    root = certificate("root", root_key, root_key, True)
    Path("anchors.pem").write_text(root)
    chain = certificate("signer", key, root_key, False, ocsp) + root
    signer = c2pa.Signer.from_callback(
        lambda data: key.sign(data, ec.ECDSA(hashes.SHA256())), c2pa.C2paSigningAlg.ES256, chain
    )
    actions = {"actions": [{"action": "c2pa.created", "digitalSourceType": IPTC + source_type}]}
    actions["actions"] += [{"action": "c2pa.edited", "parameters": parameters}] if parameters else []
    builder = c2pa.Builder({"assertions": [{"label": "c2pa.actions", "data": actions}]})
    if remote:
        builder.set_no_embed()
        builder.set_remote_url(remote)
    signed = io.BytesIO()
    builder.sign(signer, "image/jpeg", io.BytesIO(path.read_bytes()), signed)
    path.write_bytes(signed.getvalue())


def test_credentials_are_valid_only_under_a_trusted_signer_and_unchanged(folder, table):
    path = folder / "cat.jpg"
    sign(path, "trainedAlgorithmicMedia")
    assert CredentialsReader().read(path).state == "untrusted"
    signed = path.read_bytes()
    (folder / "changed.jpg").write_bytes(signed[:-50] + bytes([signed[-50] ^ 1]) + signed[-49:])
    results = reportgen.gallery(folder, trust_anchors="anchors.pem", site=False)
    assert [row["credentials"] for row in table()] == ["valid", "invalid", "absent"]
    assert (table()[0]["signer"], table()[0]["generator"]) == ("Test lab", "trainedAlgorithmicMedia")
    assert results.value("photos", "credentials_invalid") == 1


@pytest.mark.parametrize("kind", ["trainedAlgorithmicMedia", "compositedWithTrainedAlgorithmicMedia"])
def test_a_source_type_is_found_in_adobes_parameter_and_in_bare_xmp(folder, table, kind):
    sign(folder / "cat.jpg", parameters={"com.adobe.digitalSourceType": IPTC + kind})
    with Image.open(folder / "coffee.jpg") as image:
        image.copy().save(folder / "coffee.jpg", xmp=f'<x Iptc4xmpExt:DigitalSourceType="{kind}"/>'.encode())
    reportgen.gallery(folder, site=False)
    assert [row["generator"] for row in table()] == [kind, kind]


def test_junk_trust_anchors_are_refused(folder):
    sign(folder / "cat.jpg")
    anchors = Path("anchors.pem")
    good, junk = anchors.read_text(), "-----BEGIN CERTIFICATE-----\nanVuaw==\n-----END CERTIFICATE-----\n"
    for text in ("", "BEGIN CERTIFICATE", junk, good + junk, good + good[:200]):
        anchors.write_text(text)
        with pytest.raises(reportgen.ReportgenError, match=r"anchors\.pem must hold certificates"):
            CredentialsReader(anchors)
    anchors.write_text(f"# Zürich\n{good}\n# Again\n{good}\n# End\n", encoding="utf-8-sig")
    assert CredentialsReader(anchors).read(folder / "cat.jpg").state == "valid"


def test_damaged_credentials_are_invalid_but_a_damaged_picture_has_none(folder):
    cat, coffee = folder / "cat.jpg", folder / "coffee.jpg"
    sign(cat)
    cat.write_bytes(cat.read_bytes().replace(b"c2pa.claim", b"\xff" * 10).replace(b"cbor", b"\0" * 4))
    coffee.write_bytes(coffee.read_bytes()[:100])
    assert [CredentialsReader().read(path).state for path in (cat, coffee)] == ["invalid", "absent"]


@pytest.mark.parametrize(
    ("address", "switch", "state"), [("remote", "remote_manifest_fetch", "remote"), ("ocsp", "ocsp_fetch", "untrusted")]
)
def test_addresses_inside_a_picture_are_not_fetched(folder, server, address, switch, state):
    url, asked = server
    path = folder / "cat.jpg"
    sign(path, **{address: f"{url}/{address}"})
    asked.clear()
    assert CredentialsReader().read(path).state == state
    assert CredentialsReader(Path("anchors.pem")).read(path).state in ("remote", "valid")
    assert asked == []
    # The same file does reach the server once the library is allowed to ask.
    allowed = {"verify": {switch: True}, "trust": {"trust_anchors": Path("anchors.pem").read_text()}}
    try:
        c2pa.Reader(path, context=c2pa.Context.from_dict(allowed)).close()
    except c2pa.C2paError:
        assert address == "remote"
    assert asked


def test_the_public_c2pa_files(shared, table):
    results = reportgen.gallery(shared / "c2pa", site=False)
    rows = {row["file"].removeprefix("adobe-20220124-").removesuffix(".jpg"): row for row in table()}
    assert [rows[name]["credentials"] for name in ("A", "C", "CA")] == ["absent", "untrusted", "untrusted"]
    for name, code in {
        "XCA": "assertion.dataHash.mismatch",
        "E-dat-CA": "assertion.dataHash.mismatch",
        "E-sig-CA": "claimSignature.mismatch",
        "E-uri-CA": "assertion.hashedURI.mismatch",
        "E-clm-CAICAI": "ingredient.manifest.missing",
    }.items():
        assert (rows[name]["credentials"], code in rows[name]["credential_failures"]) == ("invalid", True)
    assert results.value("c2pa", "credentials_invalid") == 5


def test_the_public_generator_files(shared, table):
    reportgen.gallery(shared / "generator-metadata", show_prompts=True, site=False)
    tools = ["AUTOMATIC1111", "ComfyUI", "ComfyUI", "AUTOMATIC1111", "AUTOMATIC1111", "Fooocus", "InvokeAI", "NovelAI"]
    assert [row["generator"] for row in table()] == tools
    assert all(row["prompt"] for row in table())


def with_text(path, **chunks):
    info = PngInfo()
    for key, text in chunks.items():
        info.add_text(key, text)
    Image.new("RGB", (8, 8)).save(path, pnginfo=info)
    return Path(path)


@pytest.mark.parametrize(
    ("chunks", "tool", "prompt"),
    [
        ({"parameters": SETTINGS}, "AUTOMATIC1111", "a secret duck"),
        ({"prompt": json.dumps({"1": {"class_type": "X", "inputs": {"text": "a duck"}}})}, "ComfyUI", "a duck"),
        ({"parameters": json.dumps({"sui_image_params": {"prompt": "a duck"}})}, "SwarmUI", "a duck"),
        ({"Software": "NovelAI", "Description": "a duck"}, "NovelAI", "a duck"),
        ({"prompt": "a duck", "seed": "3"}, "an unnamed generator", "a duck"),
        ({"Software": "GIMP", "Description": "Not made with Midjourney", "parameters": "f/8"}, "", ""),
        ({"prompt": "[" * 50_000, "workflow": "{"}, "", ""),
    ],
)
def test_text_chunks(chunks, tool, prompt):
    found = read_metadata(with_text("a.png", **chunks))
    assert (found.tool, found.prompt) == (tool, prompt)


@pytest.mark.parametrize(("name", "encoding"), [("a.jpg", "utf-16-be"), ("a.webp", "utf-16-le")])
def test_exif_comments(name, encoding):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.UserComment] = b"UNICODE\0" + SETTINGS.encode(encoding)
    Image.new("RGB", (8, 8)).save(name, exif=exif)
    assert read_metadata(Path(name)).prompt == "a secret duck"


def test_a_picture_declared_real_is_flagged_and_prompts_stay_private(folder, table):
    for name, kind in {"camera.jpg": "digitalCapture", "made.jpg": "trainedAlgorithmicMedia"}.items():
        xmp = f'<rdf:Description Iptc4xmpExt:DigitalSourceType="{IPTC}{kind}"/>'.encode()
        Image.new("RGB", (8, 8), "red").save(folder / name, xmp=xmp)
    with_text(folder / "duck.png", parameters=SETTINGS)
    (folder / "receipts.csv").write_text("file,origin\nmade.jpg,generated\n")
    results = reportgen.gallery({"path": folder, "origin": "real"})
    assert results.value("photos", "generator_metadata") == 2
    assert [row["file"] for row in table() if row["origin_conflict"] == "True"] == ["duck.png"]
    assert not any(b"secret duck" in path.read_bytes() for path in Path("report").rglob("*") if path.is_file())
    assert "prove nothing" in Path("report/site/gallery.html").read_text()
    reportgen.gallery(folder, show_prompts=True)
    assert "secret duck" in Path("report/site/gallery.html").read_text()
