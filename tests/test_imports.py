import subprocess
import sys

HEAVY = "langchain langchain_core langgraph llama_index onnxruntime huggingface_hub "
HEAVY += "psycopg redis neo4j openai mcp pandas"


def test_opening_a_store_loads_no_framework_driver_or_model(tmp_path):
    script = "import sys, hindsight_core; hindsight_core.Hindsight('memory.db').scope(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert "hindsight_core" in loaded and not set(HEAVY.split()) & set(loaded)
