"""`pidetect demo`: the whole product on loopback, with mock cameras."""
