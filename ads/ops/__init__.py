"""Pure tensor maths on `keras.ops`. Only `backend` knows which library runs it."""
