"""Decoding speed beside transformers and CTranslate2."""
