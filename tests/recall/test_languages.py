"""The default embedder, on languages that it does not know. The notes and questions are model-written."""

import pytest

from hindsight_core.text.languages import foreign_language

NOTES = {
    "German": [
        "Der Zahnarzttermin ist am Donnerstag um neun Uhr.",
        "Ich habe das Auto in die Werkstatt gebracht, die Bremsen quietschen.",
        "Die Waschmaschine ist kaputt und muss repariert werden.",
        "Meine Tochter hat am 4. Mai Geburtstag.",
    ],
    "Spanish": [
        "La cita con el dentista es el jueves a las nueve.",
        "En verano vamos a viajar en tren a Italia.",
        "La lavadora está rota y hay que repararla.",
        "El cumpleaños de mi hija es el 4 de mayo.",
    ],
}
RELATED = {
    "German": ["Wann muss ich zum Zahnarzt?", "Was ist mit der Bremse?", "Waschmaschine", "Was mag meine Tochter?"],
    "Spanish": ["¿Cuándo voy al dentista?", "¿Adónde es el viaje?", "¿Ya funciona la lavadora?", "regalo para mi hija"],
}
UNRELATED = {
    "German": ["Warum ist der Himmel blau?", "Wie wird das Wetter heute?", "Weltmeisterschaft Gewinner"],
    "Spanish": ["¿Cuál es la capital de Australia?", "Necesito una receta de tortitas.", "¿Qué tiempo hace hoy?"],
}


@pytest.mark.parametrize("language", NOTES)
def test_only_related_questions_are_answered_with_one_hint(real_memory, caplog, language):
    real_memory.remember_many({"text": text} for text in NOTES[language])
    assert [question for question in UNRELATED[language] if real_memory.recall(question)] == []
    found = [[hit.text for hit in real_memory.recall(question).episodes] for question in RELATED[language]]
    assert found == [[note] for note in NOTES[language]]
    [hint] = [record.message for record in caplog.records if record.name == "hindsight"]
    assert language in hint
    assert "MultilingualEmbedder" in hint


def test_facts_need_a_shared_word_too(real_memory):
    real_memory.add_fact("Anna", "wohnt in", "Köln")
    real_memory.add_fact("user", "trinkt gern", "schwarzen Kaffee")
    assert not real_memory.recall("Wie funktioniert ein Quantencomputer?")
    assert [fact.object for fact in real_memory.recall("Wo wohnt Anna?").facts] == ["Köln"]


def test_a_reply_comes_with_its_question(real_memory):
    turns = ["Wo wohnt deine Schwester?", "Seit einem Jahr in Köln.", "Schön.", "Die Heizung ist kaputt."]
    real_memory.remember_many({"text": text, "session_id": "chat"} for text in turns)
    prompt = real_memory.recall("Ich möchte meine Schwester besuchen").to_prompt()
    assert ("Köln" in prompt, "Heizung" in prompt) == (True, False)


def test_english_and_chinese_get_no_hint(real_memory, caplog):
    real_memory.recall("Where is the dentist?")
    real_memory.recall("牙医在哪里")
    assert not caplog.records


@pytest.mark.parametrize(
    "text", ["Los Angeles weather", "A hotel in Las Vegas", "Who was in Die Hard?", "What is El Niño?", "ls /el/la/y"]
)
def test_names_do_not_make_english_foreign(text):
    assert foreign_language(text) is None
