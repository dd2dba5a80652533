"""Makes keys and tokens with PyJWT, and a certificate for 127.0.0.1 in the current folder.

Usage: issuer.py TOKENS, a JSON object of {key, claims} by name. Prints each key's JWK, and each token.
"""

import datetime
import ipaddress
import json
import sys
from pathlib import Path

import jwt
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

KEYS = {
    "first": (rsa.generate_private_key(65537, 2048), "RS256"),
    "second": (ec.generate_private_key(ec.SECP256R1()), "ES256"),
}


def jwk(name):
    key, algorithm = KEYS[name]
    return {**jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True), "kid": name, "use": "sig"}


def token(key, claims):
    """The keys that are not the issuer's pose as its first."""
    secret, algorithm = (
        KEYS.get(key)
        or {
            "unsigned": lambda: (None, "none"),
            "stranger": lambda: (rsa.generate_private_key(65537, 2048), "RS256"),
            "public_as_secret": lambda: (jwk("first")["n"], "HS256"),
            "other_algorithm": lambda: (KEYS["first"][0], "RS512"),
        }[key]()
    )
    present = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(present, secret, algorithm, headers={"kid": key if key in KEYS else "first"})


def write_certificate():
    key, now = KEYS["second"][0], datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    pem = serialization.Encoding.PEM
    Path("certificate.pem").write_bytes(
        builder.add_extension(names, False).sign(key, hashes.SHA256()).public_bytes(pem)
    )
    Path("key.pem").write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))


write_certificate()
tokens = {name: token(**wanted) for name, wanted in json.loads(sys.argv[1]).items()}
print(json.dumps({"keys": {name: jwk(name) for name in KEYS}, "tokens": tokens}))
