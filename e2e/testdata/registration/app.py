"""A registration service on PostgreSQL, for TestRegistrationSystem."""

import hashlib
import os
import subprocess

import demo_tokens


def query(sql: str, **variables: str) -> str:
    options = [f"--set={name}={value}" for name, value in variables.items()]
    command = ["psql", "-qAt", "--set=ON_ERROR_STOP=1", *options]
    return subprocess.run(command, input=sql, text=True, capture_output=True, check=True).stdout.strip()


def create_schema() -> None:
    query("CREATE TABLE IF NOT EXISTS users (email text PRIMARY KEY, salt text, digest text)")


def hash_password(password: str, salt: str) -> str:
    return hashlib.scrypt(password.encode(), salt=salt.encode(), n=1024, r=8, p=1).hex()


def register(email: str, password: str) -> bool:
    salt = os.urandom(16).hex()
    sql = "INSERT INTO users VALUES (:'email', :'salt', :'digest') ON CONFLICT DO NOTHING RETURNING email"
    return query(sql, email=email, salt=salt, digest=hash_password(password, salt)) == email


def log_in(email: str, password: str) -> str | None:
    salt, _, digest = query("SELECT salt, digest FROM users WHERE email = :'email'", email=email).partition("|")
    return demo_tokens.sign(email) if digest == hash_password(password, salt) else None
