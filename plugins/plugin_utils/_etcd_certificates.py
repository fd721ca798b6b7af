"""The lab's certificate authority. It runs in the controller's memory and stores nothing there."""

from __future__ import annotations

import ipaddress
from datetime import datetime, timedelta, timezone
from typing import Any

try:
    from cryptography import x509
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
except ImportError:  # ansible-core requires the library; only ansible-test's import check runs without it
    pass

from ..module_utils._model.errors import LabError

CA_LIFETIME = timedelta(days=36500)
CLOCK_SKEW = timedelta(days=1)
PEM_HELP = "Delete /etc/gpulab/pki/ca.key and ca.crt on that host, so that another host's copy is used."


def new_authority(now: datetime) -> tuple[str, str]:
    """A certificate and its key, as PEM."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = _name("gpulab etcd CA")
    certificate = (
        _builder(name, name, key.public_key(), key.public_key(), now, CA_LIFETIME)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(_usage(signs_certificates=True), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem).decode(), private.decode()


def issue(public_key: str, host: str, address: str, ca_cert: str, ca_key: str, days: int, now: datetime) -> str:
    """One certificate for every purpose: etcd's gateway presents the server's own as a client."""
    try:
        authority = x509.load_pem_x509_certificate(ca_cert.encode())
        signer = serialization.load_pem_private_key(ca_key.encode(), password=None)
    except ValueError as error:
        raise LabError(f"The copy of the etcd CA that was read is damaged. {PEM_HELP}") from error
    if not isinstance(signer, ec.EllipticCurvePrivateKey) or _pem(signer.public_key()) != _pem(authority.public_key()):
        raise LabError(f"The etcd CA's key that was read does not match its certificate. {PEM_HELP}")
    subject_key = serialization.load_pem_public_key(public_key.encode())
    if not isinstance(subject_key, ec.EllipticCurvePublicKey):
        raise LabError(f"/etc/gpulab/pki/host.key on {host} is not an EC key. Delete it to have a new one made.")
    purposes = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    certificate = (
        _builder(_name(host[:64]), authority.subject, subject_key, signer.public_key(), now, timedelta(days=days))
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(_usage(signs_certificates=False), critical=True)
        .add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))]), critical=False)
        .sign(signer, hashes.SHA256())
    )
    return certificate.public_bytes(serialization.Encoding.PEM).decode()


def is_valid(certificate: str, ca_cert: str, address: str, until: datetime) -> bool:
    try:
        parsed = x509.load_pem_x509_certificate(certificate.encode())
        signer = x509.load_pem_x509_certificate(ca_cert.encode()).public_key()
        if not isinstance(signer, ec.EllipticCurvePublicKey):
            return False
        signer.verify(parsed.signature, parsed.tbs_certificate_bytes, ec.ECDSA(hashes.SHA256()))
        names = parsed.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (ValueError, InvalidSignature, x509.ExtensionNotFound):
        return False
    # cryptography 42 added the first attribute and deprecated the second.
    expiry = getattr(parsed, "not_valid_after_utc", None) or parsed.not_valid_after.replace(tzinfo=timezone.utc)
    return expiry > until and ipaddress.ip_address(address) in names.get_values_for_type(x509.IPAddress)


def _pem(public_key: Any) -> bytes:
    """Before cryptography 41, two objects for one key are not equal."""
    return bytes(public_key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo))


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _builder(
    subject: x509.Name,
    issuer: x509.Name,
    key: ec.EllipticCurvePublicKey,
    issuer_key: ec.EllipticCurvePublicKey,
    now: datetime,
    lifetime: timedelta,
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key)
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - CLOCK_SKEW)
        .not_valid_after(now + lifetime)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key), critical=False)
    )


def _usage(signs_certificates: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=signs_certificates,
        crl_sign=signs_certificates,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
