"""How Ferrule behaves beside other work: many models, few requests, start-up and memory."""
