"""The words that name a side of a two-channel call, in the form that `tables.plain` gives them."""

PLACES = {
    **dict.fromkeys("left l левый links linker stânga stanga gauche izquierdo esquerdo sinistro".split(), 1),
    **dict.fromkeys("right r правый rechts rechter dreapta droite derecho direito destro".split(), 2),
}
# The company's side is 1 and the other is 2. These are their channels only by convention.
ROLES = {
    **dict.fromkeys(
        """agent operator advisor adviser representative rep employee staff manager bot оператор оператора агент агента
        менеджер менеджера сотрудник сотрудника medewerker mitarbeiter berater conseiller agente operador operatore
        atendente""".split(),
        1,
    ),
    **dict.fromkeys(
        "customer client caller user клиент клиента абонент абонента klant beller kunde anrufer cliente".split(), 2
    ),
}
LETTERS = {"a": 1, "b": 2}
CHANNELS = PLACES | LETTERS
# The word before a channel's number.
CHANNEL = "ch|chan|channel|канал|kanaal|kanal|canal"
