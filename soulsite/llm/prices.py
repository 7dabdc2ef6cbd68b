"""List prices of hosted models. They come with a library, so nothing is asked of anyone."""

from soulsite.llm.endpoint import Endpoint


def dollars(endpoint: Endpoint, read: float, written: float) -> float | None:
    """For one call of so many tokens. None if the provider or the model is not known."""
    if endpoint.is_local:
        return None
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=round(read), output_tokens=round(written))
    try:
        price = calc_price(usage, endpoint.model, provider_api_url=endpoint.base_url)
    except LookupError:
        return None
    return float(price.total_price)
