"""One decoding loop for every method: sampling, beam search and beam sampling."""
