import pytest

import pfc


def test_a_rotation_never_takes_a_keys_protection_away(home):
    home.rotate_key("approver", passphrase="first")
    pfc.Home(home.path, passphrase="first").rotate_key("approver")
    with pytest.raises(pfc.KeyFileError, match="needs a passphrase"):
        home.key("approver")
    keys = home.keys()
    assert keys[-1]["keyId"] == pfc.SigningKey.load(home.key_path("approver"), "first").key_id
    with pytest.raises(pfc.KeyFileError, match="no passphrase was given"):
        home.rotate_key("orchestrator", protect=True)
    assert home.keys() == keys
