"""Usage: WINK_TOKEN=... python client.py URL AGENT MESSAGE"""

import json
import os
import sys
from urllib.request import Request, urlopen

url, agent, message = sys.argv[1:]
headers = {"Authorization": f"Bearer {os.environ['WINK_TOKEN']}"}
order = json.dumps({"agent": agent, "message": message}).encode()
run = json.load(urlopen(Request(f"{url}/v1/runs", order, headers)))
for line in urlopen(Request(f"{url}/v1/runs/{run['id']}/events", None, headers)):
    if (
        line.startswith(b"data:")
        and (event := json.loads(line[5:])).get("kind") == "run.ended"
    ):
        print(event["body"]["status"], event["body"].get("output"))
