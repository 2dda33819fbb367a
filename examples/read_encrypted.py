"""Prints an encrypted segment as JSON. Needs pyarrow and cryptography.

Usage: VARVE_MASTER_KEY=... python read_encrypted.py STORAGE/KEY SEGMENT.parquet
"""

import hashlib
import hmac
import json
import os
import sys
from base64 import b64decode

import pyarrow.parquet as parquet
import pyarrow.parquet.encryption as encryption
from cryptography.hazmat.primitives.ciphers.aead import AESGCM


def unwrap_data_key(key_file, master_key):
    with open(key_file) as file:
        stored = json.load(file)
    key = hashlib.scrypt(master_key.encode(), salt=b64decode(stored["salt"]), n=2**14, r=8, p=1, dklen=32)
    wrapped = b64decode(stored["wrapped"])
    return AESGCM(key).decrypt(wrapped[:12], wrapped[12:], b"varve data key")


class VarveKeys(encryption.KmsClient):
    def __init__(self, data_key):
        super().__init__()
        self.data_key = data_key

    def unwrap_key(self, file_id, _master_key_id):
        return hmac.digest(self.data_key, f"parquet/{file_id}".encode(), "sha256")


def read_segment(path, data_key):
    factory = encryption.CryptoFactory(lambda _config: VarveKeys(data_key))
    properties = factory.file_decryption_properties(encryption.KmsConnectionConfig())
    return parquet.ParquetFile(path, decryption_properties=properties).read()


if __name__ == "__main__":
    key_file, segment = sys.argv[1:]
    table = read_segment(segment, unwrap_data_key(key_file, os.environ["VARVE_MASTER_KEY"]))
    json.dump(table.to_pylist(), sys.stdout, default=str)
