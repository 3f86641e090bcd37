"""Pure helpers over text: terms, token counts, dates, redaction and escaping."""
