uvicorn app.main:app --host 127.0.0.1 --port 8731 --log-level warning &
pid=$!
python load.py 3000
kill $pid
wait
