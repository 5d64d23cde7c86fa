import unittest

import demo_emails
import demo_tokens

import app


class RegistrationTest(unittest.TestCase):
    def test_register_and_log_in(self):
        app.create_schema()
        email = demo_emails.create_unique_address()
        self.assertTrue(app.register(email, "secret"))
        self.assertFalse(app.register(email, "other"))
        self.assertEqual(app.log_in(email, "secret"), demo_tokens.sign(email))
        self.assertIsNone(app.log_in(email, "other"))
